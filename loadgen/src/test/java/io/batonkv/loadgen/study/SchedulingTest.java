package io.batonkv.loadgen.study;

import static io.batonkv.loadgen.load.Plan.Arrivals.POISSON;
import static io.batonkv.loadgen.load.Plan.Arrivals.ZIPFIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.model.ModelSettings.Noise;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Result;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The study's claims, at a size that runs in seconds, mostly on the NIC that punishes mistakes
 * most. Time is virtual, so every figure is exact.
 */
@Tag("untimed")
class SchedulingTest {
  private static final NicProfile NIC = NicProfile.of("cx3");
  private static final int LINKS = 1000;
  private static final long WARMUP_HITS = 1_600_000;

  @Test
  void datagramsCarryAnOpenLoadThatTheUnscheduledNicCannot() throws Exception {
    ModelLoad load = load().open(0.3, POISSON);
    Result auto = load.run(Schedule.AUTO, 1_900_000, 100_000);

    assertTrue(auto.latency().p99() < 20, auto.toString());
    assertTrue(load.run(Schedule.OFF, 0, 200_000).latency().p99() > 10_000);
  }

  @Test
  void holdingFillsDatagramsEnoughForNineTenthsOfThePeak() throws Exception {
    Result result = load().open(0.9, POISSON).run(Schedule.DATAGRAMS, 300_000, 200_000);

    assertTrue(result.rate().kept() && result.latency().p999() < 700, result.toString());
  }

  @Test
  void heavyLinksGoOnReadingAndAreNotStarved() throws Exception {
    Result result = load().open(0.8, ZIPFIAN).run(Schedule.DATAGRAMS, 500_000, 200_000);

    assertTrue(result.datagramShare() > 0.3 && result.datagramShare() < 0.7, result.toString());
    assertTrue(result.rate().kept() && result.latency().p99() < 300, result.toString());
  }

  @Test
  void aLostDatagramCostsItsCallsAMillisecondOrTwo() throws Exception {
    Result result =
        load()
            .open(0.1, POISSON)
            .workload("a")
            .noise(new Noise(0.01, 1000, 0, 0, 1))
            .run(Schedule.DATAGRAMS, 200_000, 400_000);

    assertTrue(
        result.latency().p99() > 1000 && result.latency().p999() < 20_000, result.toString());
  }

  @ParameterizedTest
  @CsvSource({"1, AUTO", "8, TURNS"})
  void turnsKeepThePeakWhereDatagramsCannotAndShareItFairly(int depth, Schedule schedule)
      throws Exception {
    ModelLoad load = load().closed(depth, 0).cpu(4, ModelLoad.CPU_NS);
    Result auto = load.run(schedule, WARMUP_HITS, 500_000);

    assertEquals(0, auto.datagramShare());
    assertTrue(auto.opsPerSecond() > 0.9 * load.peak(), auto.toString());
    assertTrue(auto.fairness() > 0.95, auto.toString());
  }

  @ParameterizedTest
  @CsvSource({"cx3, 100, 1, 0, c, 4, 300", "cx5, 3000, 1, 0, b, 1, 500"})
  @Tag("soak")
  void trialsDoNoHarmWhereNothingGains(
      String nic, int links, int depth, long thinkNs, String workload, int workers, long cpuNs)
      throws Exception {
    ModelLoad load =
        new ModelLoad(NicProfile.of(nic), links)
            .closed(depth, thinkNs)
            .workload(workload)
            .cpu(workers, cpuNs);
    Result auto = load.run(Schedule.AUTO, 0, 750_000);
    Result off = load.run(Schedule.OFF, 0, 750_000);

    assertTrue(auto.opsPerSecond() > 0.93 * off.opsPerSecond(), auto + " against " + off);
    assertTrue(ModelLoad.worstInterval(auto, off) > 0.8, auto + " against " + off);
  }

  @Test
  @Tag("soak")
  void valuesThatFitNoDatagramTakeTurns() throws Exception {
    ModelLoad load = new ModelLoad(NIC, 500).closed(4, 0).values(1500);
    Result auto = load.run(Schedule.AUTO, 3_000_000, 300_000);

    assertTrue(auto.opsPerSecond() > 2.5e6, auto.toString());
  }

  @Test
  void quietLinksDoNotWait() throws Exception {
    ModelLoad load = load().open(0.1, POISSON);
    double auto = load.run(Schedule.AUTO, 0, WARMUP_HITS).latency().p999();
    double off = load.run(Schedule.OFF, 0, WARMUP_HITS).latency().p999();

    assertTrue(auto < 1.5 * off, auto + " us against " + off);
  }

  @Test
  void aShortLongestWaitGivesUpThroughputForTheTail() throws Exception {
    Result result =
        load().cpu(4, 0).maxWait(Duration.ofMillis(15)).run(Schedule.TURNS, 1_000_000, 300_000);

    assertTrue(result.latency().p999() < 15_000, result.toString());
    assertTrue(result.opsPerSecond() > 6e6, result.toString());
  }

  @Test
  @Tag("soak")
  void aFanOutDoesNotQueueAtBusyNodes() throws IOException {
    double auto = ModelScenarios.fanOut(NIC, ScheduleSettings.AUTO, 1, 300);
    double off = ModelScenarios.fanOut(NIC, ScheduleSettings.OFF, 1, 300);

    assertTrue(auto < 1.1 * off, auto + " ns against " + off);
  }

  @Test
  @Tag("soak")
  void throughputRecoversFromASmallerCacheOrMoreLinksOnlyWhenScheduled() throws IOException {
    assertNotEquals(
        -1, ModelScenarios.recovery(NIC, ScheduleSettings.AUTO, 88, ModelScenarios::shrinkCache));
    assertNotEquals(
        -1,
        ModelScenarios.recovery(NIC, ScheduleSettings.AUTO, 88, ModelScenarios.growTenfold(88)));
    assertEquals(
        -1, ModelScenarios.recovery(NIC, ScheduleSettings.OFF, 88, ModelScenarios.growTenfold(88)));
  }

  private static ModelLoad load() {
    return new ModelLoad(NIC, LINKS);
  }
}
