package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.batonkv.loadgen.bench.ClientSettings;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.Model;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.config.ClientSecurity;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.tls.TlsMode;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A load on one modelled node, as {@code baton-loadgen run} would make it. It starts as GETs of 16
 * B at depth 8, on 16 workers at 300 ns.
 */
final class ModelLoad {
  static final int WORKERS = 16;
  static final long CPU_NS = 300;

  /** So that an open load's calls wait in the client, which can then batch them. */
  private static final int OPEN_DEPTH = 1024;

  final NicProfile nic;
  private final int links;
  private String workload = "c";
  private int valueBytes = 16;
  private int depth = 8;
  private long rate = Plan.CLOSED_LOOP;
  private Plan.Arrivals arrivals = Plan.Arrivals.POISSON;
  private long thinkNs;
  private int workers = WORKERS;
  private long cpuNs = CPU_NS;
  private double rpcCost = ModelSettings.DEFAULT_RPC_COST;
  private int clientsPerHost = 1;
  private ModelSettings.Noise noise = ModelSettings.Noise.DEFAULT;
  private Duration maxWait = ScheduleSettings.DEFAULT_MAX_WAIT;

  ModelLoad(NicProfile nic, int links) {
    this.nic = nic;
    this.links = links;
  }

  /** READs a second when every one is a hit. */
  double peak() {
    return 1e9 / (double) nic.hitNs();
  }

  /** The part of the peak that an open load offers. */
  double share() {
    return (double) rate / peak();
  }

  ModelLoad open(double shareOfPeak, Plan.Arrivals arrivals) {
    this.arrivals = arrivals;
    rate = (long) (shareOfPeak * peak());
    depth = OPEN_DEPTH;
    return this;
  }

  ModelLoad closed(int depth, long thinkNs) {
    this.depth = depth;
    this.thinkNs = thinkNs;
    return this;
  }

  ModelLoad workload(String workload) {
    this.workload = workload;
    return this;
  }

  ModelLoad values(int valueBytes) {
    this.valueBytes = valueBytes;
    return this;
  }

  ModelLoad cpu(int workers, long cpuNs) {
    this.workers = workers;
    this.cpuNs = cpuNs;
    return this;
  }

  ModelLoad rpcCost(double rpcCost) {
    this.rpcCost = rpcCost;
    return this;
  }

  ModelLoad clientsPerHost(int clientsPerHost) {
    this.clientsPerHost = clientsPerHost;
    return this;
  }

  ModelLoad noise(ModelSettings.Noise noise) {
    this.noise = noise;
    return this;
  }

  ModelLoad maxWait(Duration maxWait) {
    this.maxWait = maxWait;
    return this;
  }

  /** Times are in the NIC's hit times. Fails if any call does. */
  Result run(Schedule schedule, long warmupHits, long hits) throws Exception {
    Workload mix = Workload.of(workload);
    Plan plan =
        new Plan(
            mix.mix(),
            mix.distribution(),
            10_000,
            valueBytes,
            links,
            depth,
            warmupHits * nic.hitNs(),
            hits * nic.hitNs(),
            Plan.UNLIMITED,
            rate,
            arrivals,
            thinkNs,
            false,
            1);
    RunSettings settings =
        new RunSettings(
            workload,
            plan,
            schedule,
            1,
            List.of(),
            Model.FABRIC,
            Credentials.NONE,
            Duration.ofSeconds(5),
            NodeSizing.fittedTo(plan)
                .schedule(
                    new ScheduleSettings(schedule.policy(), maxWait, ScheduleSettings.ADAPTIVE))
                .build(),
            new ModelSettings(nic, cpuNs, 1, workers, rpcCost, clientsPerHost, noise),
            RunSettings.NO_REPLAY,
            false,
            new ClientSettings(
                null,
                false,
                new ClientSecurity(Optional.empty(), TlsMode.AUTO, Optional.empty()),
                true,
                List.of()));
    Result result = Run.execute(settings, new PrintWriter(Writer.nullWriter()));
    assertFalse(result.faults().any(), result.faults()::toString);
    return result;
  }

  /** The least ratio of two runs' throughputs in the same 10 ms, warm-up included. */
  static double worstInterval(Result one, Result other) {
    List<Result.Interval> ones = ((Result.Modelled) one.cache()).timeline();
    List<Result.Interval> others = ((Result.Modelled) other.cache()).timeline();
    return IntStream.range(0, ones.size())
        .mapToDouble(i -> ones.get(i).opsPerSecond() / others.get(i).opsPerSecond())
        .min()
        .orElseThrow();
  }

  @Override
  public String toString() {
    String pace =
        rate == Plan.CLOSED_LOOP
            ? "depth %d, think %d us".formatted(depth, thinkNs / 1000)
            : "%.0f%% of peak, %s".formatted(100 * share(), arrivals);
    return "%s, %d links, workload %s, %s, %d workers at %d ns, RPC cost %s"
        .formatted(nic.name(), links, workload, pace, workers, cpuNs, rpcCost);
  }
}
