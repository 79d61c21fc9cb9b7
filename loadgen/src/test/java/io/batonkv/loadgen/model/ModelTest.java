package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.ModelSettings.Noise;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.transport.link.Link;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("untimed")
class ModelTest {
  private static final long MS = 1_000_000;
  private static final NicProfile CX5 = NicProfile.of("cx5");
  private static final ModelSettings ON_CX5 = new ModelSettings(CX5);

  private static ModelSettings with(Noise noise) {
    return new ModelSettings(CX5, 0, 1, 1, 2, 1, noise);
  }

  @Test
  void theSameSeedGivesTheSameResultAndAnotherDoesNot() throws Exception {
    Result first = Models.run(ON_CX5, Models.plan("a", 64, 1500, 4, MS, MS, 7));
    assertEquals(first, Models.run(ON_CX5, Models.plan("a", 64, 1500, 4, MS, MS, 7)));
    assertNotEquals(first, Models.run(ON_CX5, Models.plan("a", 64, 1500, 4, MS, MS, 8)));
  }

  @Test
  void aLoneReadTakesBothNicsAndTheWireTwice() throws Exception {
    Result result =
        Models.run(with(new Noise(0, 0, 0, 0, MS)), Models.plan("c", 16, 1, 1, MS, MS, 1));
    assertEquals(2.0 * (double) (CX5.hitNs() + CX5.latencyNs()), 1e3 * result.latency().p50(), 2);
    assertEquals(1, result.gets().oneSidedShare());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 8})
  void missesAreTheShareOfLinksThatDoNotFitAtAnyDepth(int depth) throws Exception {
    Plan plan = Models.plan("c", 16, 4 * CX5.cacheEntries(), depth, 3 * MS, 3 * MS, 1);
    assertEquals(0.75, Models.run(ON_CX5, plan).cache().missRatio(), 0.02);
  }

  @Test
  void largeValuesMoveIntactAndNoFasterThanTheBandwidth() throws Exception {
    int bytes = 600_000;
    Result result = Models.run(ON_CX5, Models.plan("a", bytes, 8, 2, MS, 20 * MS, 1));
    double gigabits = result.opsPerSecond() * bytes * 8 / 1e9;
    assertTrue(gigabits > 80 && gigabits < 105, gigabits + " Gb/s");
  }

  @Test
  void aLinkDeeperThanItsQueuePushesBackAndGoesOn() throws Exception {
    Result result = Models.run(ON_CX5, Models.plan("b", 16, 1, 500, MS, MS, 1));
    assertTrue(result.opsPerSecond() > 1e7, result::toString);
  }

  @Test
  void aSlowProcessorLimitsRequestsAndNotReads() throws Exception {
    ModelSettings slow = new ModelSettings(CX5, 500, 1);
    Result writes = Models.run(slow, Models.plan("write", 16, 50, 1, MS, 5 * MS, 1));
    assertEquals(1e6, writes.opsPerSecond(), 1e4);
    Result reads = Models.run(slow, Models.plan("c", 16, 50, 8, MS, MS, 1));
    assertEquals(1e9 / (double) CX5.hitNs(), reads.opsPerSecond(), 1e6);
  }

  @Test
  void aStatelessNicKeepsItsPeakWithAnyNumberOfLinks() throws Exception {
    Result result =
        Models.run(ON_CX5, Models.plan("c", 16, 3000, 2, MS, 2 * MS, 1), Schedule.STATELESS);
    assertEquals(0, result.cache().missRatio());
    assertEquals(1e9 / (double) CX5.hitNs(), result.opsPerSecond(), 1e5);
  }

  @Test
  void fixedGroupsWaitForEveryOtherGroupsSlice() throws Exception {
    Result result =
        Models.run(ON_CX5, Models.plan("c", 16, 2000, 8, 5 * MS, 10 * MS, 1), Schedule.FIXED);
    assertEquals(40, result.turns().window());
    assertEquals(4000, (double) result.turns().count(), 40);
    assertEquals(4900, result.turns().waits().p50(), 20);
    assertEquals(420, result.turns().linksPerMilli(), 25);
    assertTrue(result.cache().missRatio() < 0.02, result.cache()::toString);
  }

  @Test
  void turnsInAWindowThatFitsAreRepeatableAndWinBackWhatMissesCost() throws Exception {
    ModelSettings cx3 = new ModelSettings(NicProfile.of("cx3"));
    Plan plan = Models.plan("c", 16, 1000, 8, 60 * MS, 10 * MS, 1);
    Result off = Models.run(cx3, plan, Schedule.OFF);
    Result auto = Models.run(cx3, plan, Schedule.AUTO);
    assertEquals(0, off.turns().count());
    assertTrue(auto.opsPerSecond() > 3 * off.opsPerSecond(), () -> TableReport.of(auto));
    assertEquals(auto, Models.run(cx3, plan, Schedule.AUTO));
  }

  @Test
  void aCacheThatShrinksInMidRunStartsToMiss() throws Exception {
    Plan plan = Models.plan("c", 16, 800, 2, 0, 100 * MS, 1);
    try (ScriptedModel model = Models.of(ON_CX5, plan)) {
      ModelNode node = model.addNode();
      LoadDriver driver = model.driver(plan, model.connectClients(node, plan.clients()));
      model.await(driver.load(Loader.Mode.WRITE));
      CompletableFuture<DriverCounts> unused = driver.measure(List.of());
      model.runUntil(model.nowNs() + MS);
      assertEquals(plan.clients(), node.nic().misses());
      node.nic().resizeCache(100);
      model.runUntil(model.nowNs() + MS);
      assertTrue(node.nic().misses() > 10_000);
    }
  }

  @Test
  void oneClientsLinksToManyNodesShareItsNic() throws Exception {
    Plan plan = Models.plan("c", 16, 200, 4, MS, MS, 1);
    try (ScriptedModel model = Models.of(ON_CX5, plan)) {
      ModelClient client = model.addClient();
      client.nic().resizeCache(50);
      LoadDriver driver =
          model.driver(
              plan, Stream.generate(model::addNode).limit(200).map(client::connect).toList());
      model.await(driver.load(Loader.Mode.WRITE));
      model.await(driver.measure(List.of()));
      assertEquals(0, driver.faults());
      assertTrue(client.nic().misses() > client.nic().hits());
    }
  }

  @Test
  void aSendWithNoReceiveWaitingFailsTheModel() throws Exception {
    try (ScriptedModel model = Models.of(ON_CX5, Models.plan("c", 16, 1, 1, 0, MS, 1))) {
      Link link = model.addClient().to(model.addNode()).connect().join().link();
      for (int i = 0; i < link.receives(); i++) {
        link.claim(4).putInt(0);
        link.send();
      }
      link.claim(4).putInt(0);
      String message = assertThrows(IllegalStateException.class, link::send).getMessage();
      assertTrue(message.contains("finds no receive"), message);
    }
  }

  @Test
  void waitingForWhatCannotHappenFailsRatherThanHangs() throws Exception {
    try (ScriptedModel model = Models.of(ON_CX5, Models.plan("c", 16, 1, 1, 0, MS, 1))) {
      assertThrows(IllegalStateException.class, () -> model.await(new CompletableFuture<>()));
    }
  }

  @Test
  void theCacheEvictsTheLeastRecentlyUsed() {
    QpCache cache = new QpCache(2);
    List<Boolean> hits = Stream.of(0, 9, 0, 5, 0, 9).map(cache::touch).toList();
    assertEquals(List.of(false, false, true, false, true, false), hits);
  }
}
