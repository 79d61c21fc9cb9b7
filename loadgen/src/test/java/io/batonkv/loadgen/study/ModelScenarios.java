package io.batonkv.loadgen.study;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.model.ModelClient;
import io.batonkv.loadgen.model.ModelNode;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.model.ScriptedModel;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Experiments on scheduling that one run of the load generator cannot express. */
final class ModelScenarios {
  static final int DEPTH = 8;

  private static final long BIN_HITS = 40_000;
  private static final int BINS_TO_BELIEVE = 4;

  private ModelScenarios() {}

  /**
   * The mean nanoseconds in which one client has a reply from each of 200 nodes, some of them
   * saturated.
   */
  static double fanOut(NicProfile nic, ScheduleSettings schedule, int busyNodes, int rounds)
      throws IOException {
    try (ModelScenario scenario = new ModelScenario(nic, schedule)) {
      ScriptedModel model = scenario.model;
      ModelClient client = model.addClient();
      List<Session> sessions = new ArrayList<>();
      for (int i = 0; i < 200; i++) {
        ModelNode node = model.addNode();
        sessions.add(client.connect(node));
        // Enough idle company for the node to be scheduling.
        model.connectClients(node, 40);
        if (i < busyNodes) {
          assertFalse(scenario.saturate(node, 3 * nic.cacheEntries(), DEPTH).isDone());
        }
      }
      scenario.run(400_000);
      long startNs = model.nowNs();
      for (int round = 0; round < rounds; round++) {
        model.await(
            CompletableFuture.allOf(
                sessions.stream().map(ModelScenarios::get).toArray(CompletableFuture<?>[]::new)));
      }
      return (double) (model.nowNs() - startNs) / rounds;
    }
  }

  /**
   * Lets the links settle and then makes a change. Returns the nanoseconds until throughput stays
   * within a tenth of the NIC's peak, or -1 if half a second was not enough.
   */
  static long recovery(
      NicProfile nic, ScheduleSettings schedule, int links, Consumer<ModelScenario> change)
      throws IOException {
    try (ModelScenario scenario = new ModelScenario(nic, schedule)) {
      assertFalse(scenario.saturate(scenario.node, links, DEPTH).isDone());
      scenario.run(100_000);
      change.accept(scenario);
      long binNs = BIN_HITS * nic.hitNs();
      int good = 0;
      for (long bins = 1; (bins - good - 1) * binNs <= SECONDS.toNanos(1) / 2; bins++) {
        good = scenario.run(BIN_HITS) >= 0.9 ? good + 1 : 0;
        if (good == BINS_TO_BELIEVE) {
          return (bins - good) * binNs;
        }
      }
      return -1;
    }
  }

  static void shrinkCache(ModelScenario scenario) {
    scenario.node.nic().resizeCache(scenario.nic.cacheEntries() / 4);
  }

  static Consumer<ModelScenario> growTenfold(int links) {
    return scenario -> assertFalse(scenario.saturate(scenario.node, 9 * links, DEPTH).isDone());
  }

  private static CompletableFuture<Call> get(Session session) {
    ByteBuffer key = ByteBuffer.allocate(Keys.BYTES);
    Keys.write(1, key);
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(
        new Call(
                call -> {
                  assertTrue(call.found());
                  done.complete(call);
                })
            .get(key));
    return done;
  }
}
