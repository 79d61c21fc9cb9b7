package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Plan;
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
      description = "For the run's own node, as in baton server. Default in the model: 1.")
  private @Nullable Integer workers;

  /** A modelled node's default is the same on every machine. */
  int modelledWorkers() {
    return requireNonNullElse(workers, 1);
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
      if (point.schedule() == Schedule.TURNS || point.schedule() == Schedule.DATAGRAMS) {
        throw new UsageException(
            "--schedule "
                + point.schedule().label()
                + " is for a run's own node: with --nodes, give it to baton server");
      }
      return null;
    }
    NodeSettings.Builder node = NodeSizing.fittedTo(plan).secret(target.security().secret());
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
    return new ScheduleSettings(
        point.schedule().policy(),
        maxWait,
        point.schedule().grantsTurns() ? window : ScheduleSettings.ADAPTIVE);
  }
}
