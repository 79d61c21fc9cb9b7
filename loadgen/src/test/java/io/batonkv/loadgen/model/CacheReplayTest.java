package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CacheReplayTest {
  @ParameterizedTest
  @ValueSource(ints = {10, 100})
  void oneSidedPostsMissOnlyWhenTheLinksDoNotFit(int entries) throws IOException {
    int links = 100;
    Plan plan =
        new Plan(
            Workload.of("c").mix(),
            Distribution.UNIFORM,
            10,
            16,
            links,
            4,
            500_000,
            500_000,
            Plan.UNLIMITED,
            Plan.CLOSED_LOOP,
            Plan.Arrivals.POISSON,
            0,
            true,
            1);
    NodeSettings settings = NodeSizing.fittedTo(plan).schedule(ScheduleSettings.OFF).build();
    CacheReplay replay = new CacheReplay(entries);
    CacheReplay.Tap tap = replay.tap();
    try (ScriptedModel model =
        new ScriptedModel(new ModelSettings(NicProfile.of("cx5")), settings, 1)) {
      ModelNode node = model.addNode();
      SessionSettings each =
          new SessionSettings(Duration.ofSeconds(1), 1, Sender.ignoringTurns(TurnObserver.NONE));
      List<Session> sessions =
          Stream.generate(
                  () ->
                      new Session(
                          model.loop(),
                          tap.around(model.addClient().to(node)),
                          each,
                          new SessionIdentity(model.random().nextLong(), 0)))
              .limit(links)
              .toList();
      sessions.forEach(session -> session.connect(failure -> assertNull(failure)));
      LoadDriver driver = model.driver(plan, sessions);
      model.await(driver.load(Loader.Mode.WRITE));
      model.await(driver.measure(List.of(tap)));
      assertEquals(0, driver.faults());
    }
    assertEquals(1 - (double) entries / links, replay.result().missRatio(), 0.03);
  }

  @Test
  void aTappedClientStillHasEveryRail() throws IOException {
    ModelSettings hardware =
        new ModelSettings(NicProfile.of("cx5"), ModelSettings.UNLIMITED_CPU, 3);
    NodeSettings settings = NodeSettings.builder().regionSize(1 << 20).build();
    try (ScriptedModel model = new ScriptedModel(hardware, settings, 1)) {
      Connector tapped = new CacheReplay(1).tap().around(model.addClient().to(model.addNode()));
      assertEquals(0b111, tapped.connect().join().rails());
      assertEquals(2, tapped.connect(2).join().link().rail());
    }
  }
}
