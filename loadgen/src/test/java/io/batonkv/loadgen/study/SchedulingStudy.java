package io.batonkv.loadgen.study;

import static io.batonkv.loadgen.load.Plan.Arrivals.POISSON;
import static io.batonkv.loadgen.load.Plan.Arrivals.ZIPFIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.model.ModelSettings.Noise;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Result;

/** The scheduler beside no scheduling, on one node. Times are in the NIC's hit times. */
final class SchedulingStudy {
  private static final int LINKS = 10_000;
  private static final double LOW_RPC_COST = 1.25;
  private static final long HITS = 700_000;
  private static final long SEARCH_HITS = 1_300_000;

  /** Three rounds of turns, so that every link has its share. */
  private static final long ROUNDS_HITS = 4_000_000;

  private final NicProfile nic;

  /** Long enough to find a mode, though the NIC thrashes until then. */
  private final long warmupHits;

  SchedulingStudy(NicProfile nic) {
    this.nic = nic;
    warmupHits = SEARCH_HITS + 300_000 * nic.missNs() / nic.hitNs();
  }

  void openLoad() throws Exception {
    for (double share : new double[] {0.1, 0.3, 0.6, 0.9}) {
      compare(load().open(share, POISSON));
    }
  }

  void skew() throws Exception {
    compare(load().open(0.8, ZIPFIAN));
  }

  /** What the other studies leave out, one thing at a time. */
  void noise() throws Exception {
    long gapNs = 100_000_000;
    tail("1% loss", busy().noise(new Noise(0.01, 100, 0, 0, gapNs)));
    tail("10 us of jitter", busy().noise(new Noise(0.0001, 10_000, 0, 0, gapNs)));
    tail("clients pause 1 ms", busy().noise(new Noise(0.0001, 100, 1_000_000, 0, gapNs)));
    tail("workers pause 1 ms", busy().noise(new Noise(0.0001, 100, 0, 1_000_000, gapNs)));
    tail("100 clients a host", busy().clientsPerHost(100));
  }

  void saturated() throws Exception {
    ModelLoad deep = load();
    print("off", deep, deep.run(Schedule.OFF, HITS / 4, HITS / 2));
    // Here a trial of turns may follow one of datagrams.
    long settledHits = Math.max(warmupHits, 2 * SEARCH_HITS);
    Result auto = deep.run(Schedule.AUTO, settledHits, HITS);
    print(
        "auto",
        deep,
        auto.turns().count() == 0 ? auto : deep.run(Schedule.AUTO, settledHits, ROUNDS_HITS));
    ModelLoad fewWorkers = load().cpu(4, ModelLoad.CPU_NS);
    print("auto", fewWorkers, fewWorkers.run(Schedule.AUTO, settledHits, ROUNDS_HITS));
    ModelLoad shallow = load().closed(1, 0);
    print("off", shallow, shallow.run(Schedule.OFF, HITS / 4, HITS / 2));
    print("turns", shallow, shallow.run(Schedule.TURNS, settledHits, 2 * HITS));
    print("auto", shallow, shallow.run(Schedule.AUTO, settledHits + HITS, 2 * HITS));
  }

  /**
   * Nine points of the grid of five settings with three values each. Any two of the first four meet
   * in every combination, and each NIC gets another nine.
   */
  void grid() throws Exception {
    int[] links = {nic.cacheEntries() * 6 / 5, nic.cacheEntries() * 3, LINKS};
    long[] thinkNs = {0, 100_000, 1_000_000};
    String[] workloads = {"c", "b", "a"};
    int[] workers = {16, 4, 1};
    long[] cpuNs = {300, 1000, 500};
    int[] depths = {1, 1, 4};
    int shift = Math.floorMod(nic.name().hashCode(), 9);
    for (int i = 0; i < 3; i++) {
      for (int j = 0; j < 3; j++) {
        int cpu = (i + 2 * j + shift / 3) % 3;
        noHarm(
            new ModelLoad(nic, links[i])
                .closed(depths[(2 * i + j + shift) % 3], thinkNs[j])
                .workload(workloads[(i + j + shift) % 3])
                .cpu(workers[cpu], cpuNs[cpu]));
      }
    }
  }

  /** Callers that pause too long to fill turns, and are too many for the cache. */
  void thinking() throws Exception {
    noHarm(load().closed(1, 100_000));
    noHarm(load().closed(1, 100_000).workload("b").cpu(1, 500));
  }

  /** From the first call on, so that every trial counts. */
  private void noHarm(ModelLoad load) throws Exception {
    long hits = Math.max(warmupHits, MILLISECONDS.toNanos(41) / nic.hitNs());
    Result off = load.run(Schedule.OFF, 0, hits);
    Result auto = load.run(Schedule.AUTO, 0, hits);
    System.out.printf(
        "modelled %s: off %.2f Mops; auto %.3f of that, and %.3f in its worst 10 ms%n",
        load,
        off.opsPerSecond() / 1e6,
        auto.opsPerSecond() / off.opsPerSecond(),
        ModelLoad.worstInterval(auto, off));
  }

  private void compare(ModelLoad load) throws Exception {
    print("off", load, load.run(Schedule.OFF, 0, HITS));
    if (tail("auto", load).datagramShare() > 0) {
      tail("auto", load.rpcCost(LOW_RPC_COST));
    }
  }

  /** The more of an open load piles up at the start, the longer it takes to work off. */
  private Result tail(String name, ModelLoad load) throws Exception {
    long backlogHits = ((long) (load.share() * 900_000)) * nic.missNs() / nic.hitNs();
    Result result = load.run(Schedule.AUTO, SEARCH_HITS + backlogHits, HITS);
    print(name, load, result);
    return result;
  }

  private ModelLoad load() {
    return new ModelLoad(nic, LINKS);
  }

  private ModelLoad busy() {
    return load().open(0.6, POISSON);
  }

  private static void print(String name, ModelLoad load, Result result) {
    System.out.printf(
        "modelled %s, %s: %.2f Mops, %.3f of peak, fairness %.3f, p99 %.1f us, p99.9 %.1f us, %.0f%% by datagram%n",
        load,
        name,
        result.opsPerSecond() / 1e6,
        result.opsPerSecond() / load.peak(),
        result.fairness(),
        result.latency().p99(),
        result.latency().p999(),
        100 * result.datagramShare());
  }
}
