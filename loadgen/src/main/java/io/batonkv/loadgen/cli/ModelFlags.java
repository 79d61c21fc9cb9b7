package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.ModelSettings.Noise;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.UsageException;
import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** The flags that describe modelled hardware. */
final class ModelFlags {
  private static final Duration MAX_TIME = Duration.ofSeconds(1);
  private static final String DECIMAL = "\\d*\\.?\\d+";

  @Option(
      names = "--node-cpu",
      paramLabel = "T",
      description = "For the model: a worker's time for each message and each request. Default: 0.")
  private @Nullable Duration cpu;

  @Option(
      names = "--rpc-cost",
      paramLabel = "READS",
      converter = RpcCost.class,
      description = "For the model: what a request and its reply cost a NIC. Default: 2.")
  private @Nullable Double rpcCost;

  @Option(
      names = "--clients-per-host",
      paramLabel = "N",
      description = "For the model: clients that share a NIC. Default: 1.")
  private @Nullable Integer clientsPerHost;

  @Option(
      names = "--loss",
      paramLabel = "PERCENT",
      converter = Loss.class,
      description = "For the model: the datagrams that are lost. Default: 1 in 10,000.")
  private @Nullable Double loss;

  @Option(
      names = "--jitter",
      paramLabel = "T",
      description = "For the model: the wire's mean delay beyond its latency. Default: 100ns.")
  private @Nullable Duration jitter;

  @Option(
      names = "--client-pause",
      paramLabel = "T",
      description = "For the model: each client stands still for so long at times. Default: 0.")
  private @Nullable Duration clientPause;

  @Option(
      names = "--worker-pause",
      paramLabel = "T",
      description = "For the model: each worker stands still for so long at times. Default: 0.")
  private @Nullable Duration workerPause;

  @Option(
      names = "--pause-gap",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "For the model: the mean time between a thread's pauses. Default: 100ms.")
  private @Nullable Duration pauseGap;

  /** Null on a real fabric. */
  @Nullable ModelSettings settings(TargetFlags target, Axes.Point point, int workers) {
    if (!target.isModel()) {
      refuseAny(point);
      return null;
    }
    Noise usual = Noise.DEFAULT;
    return new ModelSettings(
        point.nic() == null ? NicProfile.of("cx5") : point.nic(),
        nanos("--node-cpu", cpu, ModelSettings.UNLIMITED_CPU),
        requireNonNullElse(point.rails(), 1),
        workers,
        requireNonNullElse(rpcCost, ModelSettings.DEFAULT_RPC_COST),
        requireNonNullElse(clientsPerHost, 1),
        new Noise(
            requireNonNullElse(loss, usual.loss()),
            nanos("--jitter", jitter, usual.jitterNs()),
            nanos("--client-pause", clientPause, usual.clientPauseNs()),
            nanos("--worker-pause", workerPause, usual.workerPauseNs()),
            nanos("--pause-gap", pauseGap, usual.pauseGapNs())));
  }

  private void refuseAny(Axes.Point point) {
    if (point.nic() != null
        || point.rails() != null
        || cpu != null
        || point.schedule().needsModel()) {
      throw new UsageException(
          "--nic, --rails, --node-cpu and the schedules stateless and fixed are for the model: add --fabric model");
    }
    if (Stream.<@Nullable Object>of(
            rpcCost, clientsPerHost, loss, jitter, clientPause, workerPause, pauseGap)
        .anyMatch(Objects::nonNull)) {
      throw new UsageException(
          "--rpc-cost, --clients-per-host, --loss, --jitter and the pauses are for the model: add --fabric model");
    }
  }

  private static long nanos(String flag, @Nullable Duration time, long defaultNs) {
    if (time != null && time.compareTo(MAX_TIME) > 0) {
      throw new UsageException(flag + " is out of range: use at most 1s");
    }
    return time == null ? defaultNs : time.toNanos();
  }

  static final class RpcCost implements ITypeConverter<Double> {
    @Override
    public Double convert(String text) {
      double reads = text.strip().matches(DECIMAL) ? Double.parseDouble(text) : 0;
      if (reads < 1 || reads > 100) {
        throw new UsageException("'" + text + "' is not a number from 1 to 100, such as 1.25");
      }
      return reads;
    }
  }

  /** The sign is required, or 0.01 could mean either a percentage or a share. */
  static final class Loss implements ITypeConverter<Double> {
    @Override
    public Double convert(String text) {
      double percent =
          text.strip().matches("0|" + DECIMAL + "%")
              ? Double.parseDouble(text.replace("%", ""))
              : -1;
      if (percent < 0 || percent > 100) {
        throw new UsageException("'" + text + "' is not from 0% to 100%, such as 0.01%");
      }
      return percent / 100;
    }
  }
}
