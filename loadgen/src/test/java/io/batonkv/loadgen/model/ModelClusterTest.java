package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The values are small enough to be sent, or large enough to be pulled. */
class ModelClusterTest {
  private static final ModelSettings SETTINGS = new ModelSettings(NicProfile.of("cx5"));

  @ParameterizedTest
  @ValueSource(ints = {16, 20_000})
  void aClientThatRoutesUsesEveryNodeAndMisroutesNothing(int valueBytes) throws IOException {
    Plan plan = Models.plan("a", valueBytes, 1, 8, 0, 500_000, 1);
    try (ScriptedModel model = Models.of(SETTINGS, plan)) {
      ModelCluster cluster = new ModelCluster(model, 3);
      LoadDriver driver = model.driver(plan, List.of(cluster.connect(model.addClient())));
      model.await(driver.load(Loader.Mode.WRITE));
      model.await(driver.measure(List.of()));

      assertEquals(0, driver.faults());
      assertEquals(0, cluster.misrouted());
      assertTrue(cluster.nodes().stream().allMatch(node -> node.nic().hits() > 20));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {16, 20_000})
  void aClientThatTakesOneNodeForAllIsCaughtWritingAndReading(int valueBytes) throws IOException {
    Plan plan = Models.plan("c", valueBytes, 1, 8, 0, 500_000, 1);
    try (ScriptedModel model = Models.of(SETTINGS, plan)) {
      ModelCluster cluster = new ModelCluster(model, 2);
      ModelClient client = model.addClient();
      Session session =
          new Session(
              model.loop(),
              () ->
                  cluster
                      .connectorFrom(client, cluster.address(0))
                      .connect()
                      .thenCompose(this::asIfAlone),
              new SessionSettings(
                  Duration.ofSeconds(1), 1, Sender.ignoringTurns(TurnObserver.NONE)),
              new SessionIdentity(1, 0));
      LoadDriver driver = model.driver(plan, List.of(session));
      model.await(driver.load(Loader.Mode.WRITE));
      long writes = cluster.misrouted();
      model.await(driver.measure(List.of()));

      assertTrue(writes > plan.keys() / 4 && writes < plan.keys() * 3 / 4, writes + " writes");
      assertTrue(
          cluster.misrouted() - writes > driver.operations() / 5, cluster.misrouted() + " in all");
    }
  }

  private CompletableFuture<Connection> asIfAlone(Connection real) {
    try {
      Greeting member = Greeting.decode(real.greeting());
      Greeting alone = Greeting.alone(member.nonce(), member.roster());
      return CompletableFuture.completedFuture(
          new Connection(real.link(), real.route(), alone.encode()));
    } catch (ProtocolException e) {
      return CompletableFuture.failedFuture(e);
    }
  }
}
