package io.batonkv.loadgen.model;

import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;

/**
 * A modelled client's machine: a NIC on each rail, which all its links share, and an unlimited
 * processor.
 */
public final class ModelClient {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int PLACES = 256;

  final ModelHost host;
  private final Loop loop;
  private final Sender sender;

  /**
   * Separate from the network's generator, so that drawing a session's id changes no other draw.
   */
  private final SplittableRandom ids;

  ModelClient(Model model) {
    loop = model.loop();
    ids = new SplittableRandom(model.clients);
    host = model.addHost();
    sender = new Sender(Sender.DEFAULT_WINDOW, model.random(), TurnObserver.NONE);
  }

  /** The first rail's NIC. */
  public Nic nic() {
    return host.nics().get(0);
  }

  /** A production session on a new link, ready for calls. Such links share one sender. */
  public Session connect(ModelNode node) {
    return connect(node, sender);
  }

  public Session connect(ModelNode node, Gate.Factory gates) {
    return connect(node, new SessionSettings(TIMEOUT, PLACES, gates));
  }

  public Session connect(ModelNode node, SessionSettings settings) {
    return Model.connected(
        new Session(loop, to(node), settings, new SessionIdentity(ids.nextLong(), 0)));
  }

  /** A production session that is given one seed, and finds the other nodes by the map. */
  Session connect(String seed, Function<String, Connector> connectors) {
    return Model.connected(
        new Session(
            new ClusterView(loop, List.of(seed), connectors),
            new SessionSettings(TIMEOUT, PLACES, sender),
            new SessionIdentity(ids.nextLong(), 0)));
  }

  /** Makes links, for a caller who builds its own session or channel on them. */
  public Connector to(ModelNode node) {
    return node.connectorFrom(host);
  }
}
