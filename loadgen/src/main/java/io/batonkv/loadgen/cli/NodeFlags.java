package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags for a run's own node, real or modelled. */
final class NodeFlags {
  private static final Duration MAX_CPU = Duration.ofSeconds(1);

  @Option(
      names = "--window",
      paramLabel = "N",
      description = "For the run's own node, as in baton server.")
  private int window = ScheduleSettings.ADAPTIVE;

  @Option(
      names = "--lease",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "For the run's own node, as in baton server.")
  private @Nullable Duration lease;

  @Option(
      names = "--region-size",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "For the run's own node, as in baton server.")
  private @Nullable Long regionBytes;

  @Option(
      names = "--workers",
      paramLabel = "N",
      description = "For the run's own node, as in baton server.")
  private @Nullable Integer workers;

  @Option(
      names = "--node-cpu",
      paramLabel = "T",
      description = "For the model: a node's time for each message and each request. Default: 0.")
  private @Nullable Duration cpu;

  /** Null on a real fabric. */
  @Nullable ModelSettings model(TargetFlags target, Axes.Point point) {
    if (!target.isModel()) {
      if (point.nic() != null
          || point.rails() != null
          || cpu != null
          || point.schedule().needsModel()) {
        throw new UsageException(
            "--nic, --rails, --node-cpu and the schedules stateless and fixed are for the model: add --fabric model");
      }
      return null;
    }
    if (workers != null) {
      throw new UsageException("a modelled node has one worker: set its speed with --node-cpu");
    }
    if (cpu != null && cpu.compareTo(MAX_CPU) > 0) {
      throw new UsageException("--node-cpu is out of range: use 0, for unlimited, to 1s");
    }
    return new ModelSettings(
        point.nic() == null ? NicProfile.of("cx5") : point.nic(),
        cpu == null ? ModelSettings.UNLIMITED_CPU : cpu.toNanos(),
        requireNonNullElse(point.rails(), 1));
  }

  /** Null when the run aims at a server that is already running. */
  @Nullable NodeSettings ownNode(
      TargetFlags target, Axes.Point point, Plan plan, Defaults defaults) {
    if (!target.nodes().isEmpty() || target.peer() != null) {
      if (lease != null
          || regionBytes != null
          || workers != null
          || point.maxWait() != null
          || window != ScheduleSettings.ADAPTIVE) {
        throw new UsageException(
            "--max-wait, --window, --lease, --region-size and --workers are for a run's own node: "
                + (target.peer() == null
                    ? "with --nodes, give them to baton server"
                    : "leave them out with --target"));
      }
      return null;
    }
    NodeSettings.Builder node = NodeSizing.fittedTo(plan).secret(target.secret());
    if (!target.isModel() && !target.fabric().equals(DialSettings.AUTO)) {
      node.fabrics(List.of(target.fabric()));
    }
    return UsageException.check(
        () ->
            (regionBytes == null ? node : node.regionSize(regionBytes))
                .set(Settings.LEASE, lease == null ? defaults.lease() : lease)
                .set(Settings.WORKERS, workers)
                .schedule(schedule(point))
                .build());
  }

  private ScheduleSettings schedule(Axes.Point point) {
    Duration maxWait = requireNonNullElse(point.maxWait(), ScheduleSettings.DEFAULT_MAX_WAIT);
    return point.schedule() == Schedule.AUTO
        ? new ScheduleSettings(ScheduleSettings.Policy.AUTO, maxWait, window)
        : ScheduleSettings.OFF;
  }
}
