package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.FixedGroups;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Result;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The study's claims, at a size that runs in seconds, mostly on the NIC that punishes mistakes
 * most.
 */
@Tag("untimed")
class SchedulingTest {
  private static final NicProfile NIC = NicProfile.of("cx3");
  private static final int LINKS = 1000;

  @ParameterizedTest
  @ValueSource(ints = {1, 8})
  void turnsKeepThePeakAndShareItFairly(int depth) throws IOException {
    Result auto = run(ScheduleSettings.AUTO, LINKS, depth, Plan.CLOSED_LOOP);
    double peak = 1e9 / (double) NIC.hitNs();

    assertTrue(auto.opsPerSecond() > 0.9 * peak, auto.toString());
    assertTrue(auto.fairness() > 0.95, auto.toString());
    assertTrue(
        run(ScheduleSettings.OFF, LINKS, depth, Plan.CLOSED_LOOP).opsPerSecond() < 0.2 * peak);
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "40, 1", "100, 1", "100, 8"})
  void turnsDoNoHarmWhereTheLinksFit(int links, int depth) throws IOException {
    double auto = run(ScheduleSettings.AUTO, links, depth, Plan.CLOSED_LOOP).opsPerSecond();
    double off = run(ScheduleSettings.OFF, links, depth, Plan.CLOSED_LOOP).opsPerSecond();
    assertTrue(auto > 0.97 * off, auto + " against " + off);
  }

  @Test
  void quietLinksDoNotWait() throws IOException {
    double auto = run(ScheduleSettings.AUTO, LINKS, 8, 800_000).latency().p99();
    double off = run(ScheduleSettings.OFF, LINKS, 8, 800_000).latency().p99();
    assertTrue(auto < 1.1 * off, auto + " us against " + off);
  }

  @Test
  void aShortLongestWaitGivesUpThroughputForTheTail() throws IOException {
    ScheduleSettings brief =
        new ScheduleSettings(
            ScheduleSettings.Policy.AUTO, Duration.ofMillis(15), ScheduleSettings.ADAPTIVE);
    Result result = run(brief, LINKS, 8, Plan.CLOSED_LOOP);

    assertTrue(result.latency().p999() < 15_000, result.toString());
    assertTrue(result.opsPerSecond() > 6e6, result.toString());
  }

  @Test
  void turnsFollowSkewedDemandWhereFixedGroupsCannot() throws IOException {
    NicProfile nic = NicProfile.of("cx5");
    Result auto = ModelScenarios.skewed(nic, 5000, 400_000, null);
    Result fixed =
        ModelScenarios.skewed(
            nic,
            5000,
            400_000,
            model ->
                new FixedGroups(
                        model.loop(),
                        FixedGroups.SCALERPC_GROUP_SIZE,
                        FixedGroups.SCALERPC_SLICE_NS)
                    .gates(TurnObserver.NONE));

    assertTrue(auto.opsPerSecond() > fixed.opsPerSecond(), auto + " against " + fixed);
    assertTrue(auto.latency().p99() < fixed.latency().p99(), auto + " against " + fixed);
  }

  @Test
  void aFanOutDoesNotQueueAtBusyNodes() throws IOException {
    double auto = ModelScenarios.fanOut(NIC, ScheduleSettings.AUTO, 1, 300);
    double off = ModelScenarios.fanOut(NIC, ScheduleSettings.OFF, 1, 300);
    assertTrue(auto < 1.1 * off, auto + " ns against " + off);
  }

  @Test
  void throughputRecoversFromASmallerCacheOrMoreLinksOnlyWithTurns() throws IOException {
    assertNotEquals(
        -1, ModelScenarios.recovery(NIC, ScheduleSettings.AUTO, 88, ModelScenarios::shrinkCache));
    assertNotEquals(
        -1,
        ModelScenarios.recovery(NIC, ScheduleSettings.AUTO, 88, ModelScenarios.growTenfold(88)));
    assertEquals(
        -1, ModelScenarios.recovery(NIC, ScheduleSettings.OFF, 88, ModelScenarios.growTenfold(88)));
  }

  private static Result run(ScheduleSettings schedule, int links, int depth, long rate)
      throws IOException {
    try (ModelScenario scenario = new ModelScenario(NIC, schedule)) {
      Plan plan = scenario.plan(links, depth, rate, links < LINKS ? 100_000 : 1_200_000, 600_000);
      return scenario.result(
          plan, List.of(scenario.start(plan, scenario.model.connectClients(scenario.node, links))));
    }
  }
}
