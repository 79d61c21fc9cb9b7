package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Looks for a newer map while a session's calls are held up. A primary that is paused or cut off
 * says nothing, so only another node can tell that it has been replaced. Members and then seeds are
 * asked in rotation, passing over any that owes an answer.
 */
final class MapPoller {
  /** Far above any healthy call, and far below a failover. */
  private static final long PATIENCE_NS = MILLISECONDS.toNanos(200);

  private static final @Nullable NodeConnection[] NONE = {};

  private final Session session;
  private final ClusterView directory;
  private final Loop loop;
  private final Timer watch = new Timer(this::onWatch);

  /** Links to seeds, by their order, which carry no calls. */
  private @Nullable NodeConnection[] scouts = NONE;

  /** Differs between clients, so that they do not all ask the same member. */
  private final int firstMember;

  private int turn;
  private boolean enlisted;
  private boolean hurried;

  MapPoller(Session session, SessionIdentity identity) {
    this.session = session;
    directory = session.directory;
    loop = directory.loop;
    firstMember = (int) identity.id() & 0xFFFF;
  }

  /** To be called when there may be a call that nothing watches yet. */
  void watch() {
    if (directory.mayFindMap() && !enlisted && !watch.isScheduled()) {
      long slowAtNs = slowAtNs();
      if (slowAtNs != Loop.NEVER) {
        loop.schedule(watch, slowAtNs);
      }
    }
  }

  /** Asks one node without waiting for a call to be slow. */
  void hurry() {
    if (directory.mayFindMap()) {
      hurried = true;
      enlist();
    }
  }

  /** Asks the next node. Returns false instead if no call is held up any more. */
  boolean poll() {
    long nowNs = loop.nowNs();
    long slowAtNs = slowAtNs();
    boolean needed = slowAtNs <= nowNs || (hurried && slowAtNs != Loop.NEVER);
    hurried = false;
    if (needed) {
      askNext(nowNs);
    } else {
      enlisted = false;
      if (scouts.length > 0) {
        loop.schedule(watch, Math.min(slowAtNs, nowNs + PATIENCE_NS));
      }
      watch();
    }
    return needed;
  }

  /** Asks these seeds for their maps, though no call is held up. With none, lets its scouts go. */
  void askOnly(List<String> seeds) {
    for (String seed : seeds) {
      NodeConnection scout = scout(directory.seeds.addresses.indexOf(seed));
      if (scout != null) {
        scout.askForMap(loop.nowNs());
      }
    }
    if (seeds.isEmpty() && !enlisted) {
      dismissScouts();
    }
  }

  void close() {
    loop.cancel(watch);
    dismissScouts();
  }

  private void onWatch() {
    if (slowAtNs() <= loop.nowNs()) {
      enlist();
    } else {
      dismissScouts();
      watch();
    }
  }

  private void enlist() {
    loop.cancel(watch);
    if (!enlisted) {
      enlisted = true;
      directory.enlist(this);
    }
  }

  private long slowAtNs() {
    long deadlineNs = session.ledger.pending.firstDeadlineNs();
    return deadlineNs == Loop.NEVER
        ? Loop.NEVER
        : deadlineNs - session.timeoutNs + Math.min(PATIENCE_NS, session.timeoutNs / 2);
  }

  private void askNext(long nowNs) {
    int members = directory.routes().members.size();
    int all = members + directory.seeds.addresses.size();
    for (int tried = 0; tried < all; tried++) {
      int index = turn % all;
      turn = index + 1;
      NodeConnection peer =
          index < members
              ? session.peers.member((firstMember + index) % members)
              : scout(index - members);
      if (peer != null && peer.askForMap(nowNs)) {
        return;
      }
    }
  }

  /** Null if the seed is a member, and so has its turn already. */
  private @Nullable NodeConnection scout(int index) {
    List<String> seeds = directory.seeds.addresses;
    String address = seeds.get(index);
    RoutingTable routes = directory.routes();
    if (!routes.hasMap()) {
      NodeConnection first = session.peers.seed();
      NodeLink link = first.link();
      if (seeds.size() == 1 || (link != null && link.route.node().equals(address))) {
        return first;
      }
    }
    for (int i = 0; i < routes.members.size(); i++) {
      if (routes.members.get(i).address().equals(address)
          && !session.peers.member(i).metStranger()) {
        return null;
      }
    }
    if (scouts.length == 0) {
      scouts = new NodeConnection[seeds.size()];
    }
    if (scouts[index] == null) {
      scouts[index] = new NodeConnection(session, directory.connectorTo(address), null);
    }
    return scouts[index];
  }

  private void dismissScouts() {
    for (NodeConnection scout : scouts) {
      if (scout != null) {
        scout.close();
      }
    }
    scouts = NONE;
  }
}
