package io.batonkv.loadgen.model;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.server.serve.NodeSettings;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A model that a test drives step by step.
 *
 * <pre>{@code
 * try (ScriptedModel model = new ScriptedModel(new ModelSettings(NicProfile.of("cx5")), nodeSettings, seed)) {
 *   ModelNode node = model.addNode();
 *   LoadDriver driver = model.driver(plan, model.connectClients(node, plan.clients()));
 *   model.await(driver.load(Loader.Mode.WRITE));
 *   driver.measure(List.of());
 *   model.runUntil(model.nowNs() + 1_000_000);
 *   long misses = node.nic().misses();
 * }
 * }</pre>
 */
public final class ScriptedModel extends Model {
  public ScriptedModel(ModelSettings settings, NodeSettings node, long seed) throws IOException {
    super(settings, node, seed);
  }

  public ModelClient addClient() {
    return new ModelClient(this);
  }

  /** Adds so many clients, each with its own NIC and one link to the node. */
  public List<Session> connectClients(ModelNode node, int count) {
    return Stream.generate(() -> addClient().connect(node)).limit(count).toList();
  }

  /** A driver of the whole plan over these sessions. Several can run at once. */
  public LoadDriver driver(Plan plan, List<Session> sessions) {
    return driver(new Experiment(plan), sessions);
  }

  public void runUntil(long virtualNs) {
    network.runUntil(virtualNs);
  }

  /** Runs until the work, which must be this loop's, is done. */
  public <T> T await(CompletableFuture<T> work) {
    advance(work, Long.MAX_VALUE);
    return work.join();
  }
}
