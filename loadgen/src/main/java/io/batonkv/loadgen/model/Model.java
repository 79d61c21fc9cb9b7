package io.batonkv.loadgen.model;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.SessionTarget;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;

/**
 * A modelled network. Nodes, clients and links can be added at any time, and time passes only
 * within {@link #advance}. The same seed and calls give the same result.
 *
 * <p>All nodes serve one store, so a node costs little and a key put on one is on all.
 */
public class Model implements AutoCloseable {
  /** The fabric's name. */
  public static final String FABRIC = "model";

  final ModelSettings settings;
  final NodeSettings node;
  final ModelNetwork network;
  final ModelStorage storage;
  private int nodes;
  int clients;
  private List<Nic> clientNics = List.of();

  /** Of the node's settings, those about addresses, files and threads have no effect. */
  public Model(ModelSettings settings, NodeSettings node, long seed) throws IOException {
    this.settings = settings;
    this.node = node;
    // Mixed, or the NICs would draw the same numbers as a workload with this seed.
    network = new ModelNetwork(settings.nic().latencyNs(), settings.noise(), Hash.mix(~seed));
    storage = new ModelStorage(network.loop, node, settings.workers(), network.random.nextLong());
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
    return new ModelNode("node" + nodes++, this);
  }

  /** Adds a client, and returns its production session on a new link. */
  public Session connectClient(ModelNode to, SessionSettings session) {
    // Not from the network's generator, so that drawing a session's id changes no other draw.
    SessionIdentity identity = new SessionIdentity(new SplittableRandom(clients).nextLong(), 0);
    return connected(new Session(network.loop, to.connectorFrom(addHost()), session, identity));
  }

  /** A client's hardware. It has the NICs of the one before, until their machine is full. */
  ModelHost addHost() {
    if (clients % settings.clientsPerHost() == 0) {
      clientNics = Nic.forEachRail(network, settings);
    }
    long pauseNs = settings.noise().clientPauseNs();
    Cpu cpu = pauseNs == 0 ? null : new Cpu(network, network.pauses(pauseNs));
    return new ModelHost("client " + clients++, clientNics, portsOn(clientNics), cpu, null);
  }

  List<ModelPath.Port> portsOn(List<Nic> nics) {
    return switch (node.schedule().policy()) {
      case AUTO, DATAGRAMS -> nics.stream().map(ModelPath.Port::new).toList();
      case OFF, TURNS -> List.of();
    };
  }

  static Session connected(Session session) {
    session.connect(
        failure -> {
          if (failure != null) {
            throw new IllegalStateException(failure.message());
          }
        });
    return session;
  }

  /**
   * Has each client make one GET, evenly over the time in which leases are renewed. They are then
   * as clients that have been there a while, and not a storm of first contacts.
   */
  public CompletableFuture<?> takeLeases(List<Session> sessions) {
    ByteBuffer key = ByteBuffer.allocate(1);
    long gapNs = node.lease().toNanos() / 2 / sessions.size();
    CompletableFuture<?>[] answers = new CompletableFuture<?>[sessions.size()];
    for (int i = 0; i < answers.length; i++) {
      Session session = sessions.get(i);
      CompletableFuture<Call> answer = new CompletableFuture<>();
      answers[i] = answer;
      loop()
          .schedule(
              new Timer(() -> session.submit(new Call(answer::complete).get(key))),
              nowNs() + i * gapNs);
    }
    return CompletableFuture.allOf(answers);
  }

  public LoadDriver driver(Experiment experiment, List<Session> sessions) {
    return new LoadDriver(
        network.loop, new SessionTarget(sessions), experiment, new DriverShare(0, 1));
  }

  /** Runs until the work, which must be this loop's, is done, or for at most so many events. */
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
