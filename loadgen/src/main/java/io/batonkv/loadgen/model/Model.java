package io.batonkv.loadgen.model;

import io.batonkv.client.internal.Session;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.SessionTarget;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A modelled network. Nodes, clients and links can be added at any time, and time passes only
 * within {@link #runUntil} and {@link #await}. The same seed and calls give the same result.
 *
 * <pre>{@code
 * try (Model model = new Model(new ModelSettings(NicProfile.of("cx5")), nodeSettings, seed)) {
 *   ModelNode node = model.addNode();
 *   Driver driver = model.driver(plan, model.connectClients(node, plan.clients()));
 *   model.await(driver.load(Loader.Mode.WRITE));
 *   driver.measure(List.of());
 *   model.runUntil(model.nowNs() + 1_000_000);
 *   long misses = node.nic().misses();
 * }
 * }</pre>
 *
 * <p>All nodes serve one store, so a node costs little and a key put on one is on all.
 */
public final class Model implements AutoCloseable {
  /** The fabric's name. */
  public static final String FABRIC = "model";

  private final ModelSettings settings;
  private final NodeSettings node;
  private final ModelNetwork network;
  private final ModelStorage storage;
  private int nodes;
  private int clients;

  /** Of the node's settings, those about addresses, files and threads have no effect. */
  public Model(ModelSettings settings, NodeSettings node, long seed) throws IOException {
    this.settings = settings;
    this.node = node;
    // Mixed, or the NICs would draw the same numbers as a workload with this seed.
    network = new ModelNetwork(settings.nic().latencyNs(), Hash.mix(~seed));
    storage = new ModelStorage(network.loop, node, network.random.nextLong());
  }

  public Loop loop() {
    return network.loop;
  }

  /** The seeded source of the model's own choices, for whatever else must repeat with them. */
  public RandomGenerator random() {
    return network.random;
  }

  public long nowNs() {
    return network.nowNs();
  }

  public ModelNode addNode() {
    return new ModelNode("node" + nodes++, network, settings, node, storage);
  }

  ModelStorage storage() {
    return storage;
  }

  public ModelClient addClient() {
    return new ModelClient(clients++, network, settings);
  }

  /** Adds so many clients, each with its own NIC and one link to the node. */
  public List<Session> connectClients(ModelNode node, int count) {
    return Stream.generate(() -> addClient().connect(node)).limit(count).toList();
  }

  /** A driver of the whole plan over these sessions. Several can run at once. */
  public LoadDriver driver(Plan plan, List<Session> sessions) {
    return driver(new Experiment(plan), sessions);
  }

  public LoadDriver driver(Experiment experiment, List<Session> sessions) {
    return new LoadDriver(
        network.loop, new SessionTarget(sessions), experiment, new DriverShare(0, 1));
  }

  public void runUntil(long virtualNs) {
    network.runUntil(virtualNs);
  }

  /** Runs until the work, which must be this loop's, is done. */
  public <T extends @Nullable Object> T await(CompletableFuture<T> work) {
    advance(work, Long.MAX_VALUE);
    return work.join();
  }

  /** As {@link #await}, for at most so many events. */
  public void advance(CompletableFuture<?> work, long events) {
    for (long event = 0; event < events && !work.isDone(); event++) {
      if (!network.step(Loop.NEVER) && !work.isDone()) {
        throw new IllegalStateException(
            "the model is deadlocked at " + nowNs() + " ns: work is unfinished and nothing is due");
      }
    }
  }

  @Override
  public void close() throws IOException {
    storage.close();
  }
}
