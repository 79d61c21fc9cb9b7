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
  private static final long SLOW_CALL_NS = MILLISECONDS.toNanos(200);

  private static final @Nullable NodeConnection[] NONE = {};

  private final Session session;
  private final ClusterView view;
  private final Loop loop;
  private final Timer watch = new Timer(this::onWatch);

  /** Links to seeds, by their order, which carry no calls. */
  private @Nullable NodeConnection[] seedLinks = NONE;

  /** Differs between clients, so that they do not all ask the same member. */
  private final int firstMember;

  private int turn;
  private boolean queued;
  private boolean hurried;

  MapPoller(Session session, SessionIdentity identity) {
    this.session = session;
    view = session.view;
    loop = view.loop;
    firstMember = (int) identity.id() & 0xFFFF;
  }

  /** To be called when there may be a call that nothing watches yet. */
  void watch() {
    if (view.mayFindMap() && !queued && !watch.isScheduled()) {
      long slowAtNs = slowAtNs();
      if (slowAtNs != Loop.NEVER) {
        loop.schedule(watch, slowAtNs);
      }
    }
  }

  /** Asks one node without waiting for a call to be slow. */
  void hurry() {
    if (view.mayFindMap()) {
      hurried = true;
      queuePoll();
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
      queued = false;
      if (seedLinks.length > 0) {
        loop.schedule(watch, Math.min(slowAtNs, nowNs + SLOW_CALL_NS));
      }
      watch();
    }
    return needed;
  }

  /**
   * Asks these seeds for their maps, though no call is held up. With none, closes its links to
   * seeds.
   */
  void askOnly(List<String> seeds) {
    for (String seed : seeds) {
      NodeConnection seedLink = seedLink(view.seeds.addresses.indexOf(seed));
      if (seedLink != null) {
        seedLink.askForMap(loop.nowNs());
      }
    }
    if (seeds.isEmpty() && !queued) {
      closeSeedLinks();
    }
  }

  void close() {
    loop.cancel(watch);
    closeSeedLinks();
  }

  private void onWatch() {
    if (slowAtNs() <= loop.nowNs()) {
      queuePoll();
    } else {
      closeSeedLinks();
      watch();
    }
  }

  private void queuePoll() {
    loop.cancel(watch);
    if (!queued) {
      queued = true;
      view.queuePoll(this);
    }
  }

  private long slowAtNs() {
    long deadlineNs = session.callTable.pending.firstDeadlineNs();
    return deadlineNs == Loop.NEVER
        ? Loop.NEVER
        : deadlineNs - session.timeoutNs + Math.min(SLOW_CALL_NS, session.timeoutNs / 2);
  }

  private void askNext(long nowNs) {
    int members = view.routes().members.size();
    int all = members + view.seeds.addresses.size();
    for (int tried = 0; tried < all; tried++) {
      int index = turn % all;
      turn = index + 1;
      NodeConnection peer =
          index < members
              ? session.connections.member((firstMember + index) % members)
              : seedLink(index - members);
      if (peer != null && peer.askForMap(nowNs)) {
        return;
      }
    }
  }

  /** Null if the seed is a member, and so has its turn already. */
  private @Nullable NodeConnection seedLink(int index) {
    List<String> seeds = view.seeds.addresses;
    String address = seeds.get(index);
    RoutingTable routes = view.routes();
    if (!routes.hasMap()) {
      NodeConnection first = session.connections.seed();
      NodeLink link = first.link();
      if (seeds.size() == 1 || (link != null && link.route.node().equals(address))) {
        return first;
      }
    }
    for (int i = 0; i < routes.members.size(); i++) {
      if (routes.members.get(i).address().equals(address)
          && !session.connections.member(i).metStranger()) {
        return null;
      }
    }
    if (seedLinks.length == 0) {
      seedLinks = new NodeConnection[seeds.size()];
    }
    if (seedLinks[index] == null) {
      seedLinks[index] = new NodeConnection(session, view.connectorTo(address), null);
    }
    return seedLinks[index];
  }

  private void closeSeedLinks() {
    for (NodeConnection seedLink : seedLinks) {
      if (seedLink != null) {
        seedLink.close();
      }
    }
    seedLinks = NONE;
  }
}
