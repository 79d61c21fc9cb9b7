package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.map.SeedAnswer;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Where the nodes are, for all the sessions of one loop: the seeds, the newest map that any of them
 * has fetched, and whose turn it is to look for a newer one. It has no link of its own.
 */
public final class ClusterView {
  /** With a handshake and a retry, this is how late a client is to a failover. */
  private static final long POLL_NS = MILLISECONDS.toNanos(20);

  /** A fetch that has taken this long no longer keeps others from being made. */
  private static final long FETCH_NS = MILLISECONDS.toNanos(50);

  private static final long RECHECK_NS = SECONDS.toNanos(1);

  final Loop loop;
  final Seeds seeds;

  /** The nodes for which a fall back to tcp has been logged, so that only one session logs it. */
  final Set<String> nodesOnTcp = new HashSet<>();

  private final Function<String, Connector> connectors;

  /** By node. Thousands of sessions then keep, and are sent, one copy of each. */
  private final Map<Long, RegionLayout> layouts = new HashMap<>();

  private final Set<Session> sessions = new LinkedHashSet<>();

  /** The first poller in the queue polls on behalf of all sessions. */
  private final Queue<MapPoller> mapPollers = new ArrayDeque<>();

  private final Timer poll = new Timer(this::poll);
  private final Timer recheck = new Timer(this::recheck);
  private RoutingTable routes = RoutingTable.ALONE;
  private long nextPollNs;
  private long fetchingVersion;
  private long fetchingUntilNs;
  private boolean heardOfCluster;

  /** A map has had several members, so whatever else answers at their addresses lacks the data. */
  private boolean bound;

  /**
   * @param seeds addresses, in order of preference
   * @param connectors gives one for a seed's address or a member's
   */
  public ClusterView(Loop loop, List<String> seeds, Function<String, Connector> connectors) {
    this.loop = loop;
    this.seeds = new Seeds(loop, seeds, connectors);
    this.connectors = connectors;
  }

  /** On a real network. */
  public static ClusterView of(Loop loop, List<InetSocketAddress> seeds, Dialer dialer) {
    return of(loop, seeds, dialer, UnaryOperator.identity());
  }

  /** As above, with every connector wrapped. */
  public static ClusterView of(
      Loop loop, List<InetSocketAddress> seeds, Dialer dialer, UnaryOperator<Connector> wrapper) {
    // A seed is dialled as it was given, since not every address survives being written out.
    Map<String, InetSocketAddress> given = new LinkedHashMap<>();
    seeds.forEach(seed -> given.put(Endpoints.describe(seed), seed));
    return new ClusterView(
        loop,
        List.copyOf(given.keySet()),
        address ->
            wrapper.apply(
                dialer.to(
                    given.containsKey(address)
                        ? List.of(given.get(address))
                        : NodeAddresses.parse(address))));
  }

  /** Whether any node has said that it is in a cluster. */
  public boolean hasHeardOfCluster() {
    return heardOfCluster;
  }

  RoutingTable routes() {
    return routes;
  }

  Connector connectorTo(String address) {
    return connectors.apply(address);
  }

  /** What is known of the region of the node that gave this greeting. */
  RegionLayout layoutOf(Greeting greeting) {
    return layouts.compute(
        greeting.node(),
        (node, known) ->
            known != null && known.nonce() == greeting.nonce()
                ? known
                : new RegionLayout(greeting.nonce()));
  }

  void add(Session session) {
    sessions.add(session);
  }

  void remove(Session session) {
    sessions.remove(session);
  }

  /** False while all that is known of is one node that is alone. */
  boolean mayFindMap() {
    return heardOfCluster || seeds.addresses.size() > 1;
  }

  /**
   * Throws unless the greeting is from a node that may be used.
   *
   * @param meant {@link Member#NONE} if any node will do
   */
  void admit(String address, Greeting greeting, long meant) throws DialException {
    heardOfCluster |= !greeting.isAlone();
    if (routes.hasMap() && greeting.cluster() != routes.cluster) {
      if (bound) {
        throw stranger(
            address,
            greeting.isAlone()
                ? "is alone, and no longer in the cluster"
                : "belongs to another cluster");
      }
      adopt(RoutingTable.ALONE);
    }
    if (routes.hasMap()) {
      if (meant != Member.NONE && greeting.node() != meant) {
        throw stranger(
            address, "is " + Member.nameOf(greeting.node()) + ", not " + Member.nameOf(meant));
      }
    } else if (!seeds.vouchFor(new SeedAnswer(address, greeting.roster()))) {
      throw stranger(address, "is not of the store that this client uses");
    } else if (greeting.isAlone() && !seeds.unheard().isEmpty() && !recheck.isScheduled()) {
      loop.schedule(recheck, loop.nowNs() + RECHECK_NS);
    }
  }

  /** Whether to fetch a map that a node has said it has. If so, others need not for a while. */
  boolean startFetch(long version) {
    if (routes.hasMap() && version <= routes.version) {
      return false;
    }
    heardOfCluster = true;
    long nowNs = loop.nowNs();
    if (version <= fetchingVersion && nowNs < fetchingUntilNs) {
      return false;
    }
    fetchingVersion = version;
    fetchingUntilNs = nowNs + FETCH_NS;
    return true;
  }

  /** Takes a node's map if it is newer. The bytes are empty if the node has none. */
  void offer(long version, ByteBuffer bytes) throws ProtocolException {
    if (!bytes.hasRemaining() || (routes.hasMap() && version <= routes.version)) {
      return;
    }
    ClusterMap map = MapFormat.decode(bytes);
    if (!routes.hasMap() || (map.id() == routes.cluster && map.version() > routes.version)) {
      bound |= map.members().size() > 1;
      seeds.follow(map);
      adopt(new RoutingTable(map));
    }
  }

  /** Queues a poller, which polls when its turn comes and until its calls are no longer held up. */
  void queuePoll(MapPoller mapPoller) {
    mapPollers.add(mapPoller);
    if (!poll.isScheduled()) {
      loop.schedule(poll, Math.max(loop.nowNs(), nextPollNs));
    }
  }

  /** No listener runs in here, so no call is ever seen between two maps. */
  private void adopt(RoutingTable newer) {
    routes = newer;
    fetchingVersion = 0;
    layouts.keySet().removeIf(node -> newer.indexOf(node) == RoutingTable.NO_MEMBER);
    sessions.forEach(Session::reroute);
  }

  private void poll() {
    while (!mapPollers.isEmpty() && !mapPollers.element().poll()) {
      mapPollers.remove();
    }
    if (!mapPollers.isEmpty()) {
      nextPollNs = loop.nowNs() + POLL_NS;
      loop.schedule(poll, nextPollNs);
    }
  }

  /**
   * A seed that was down when a lone node was trusted may yet show that it should not have been.
   */
  private void recheck() {
    if (sessions.isEmpty()) {
      return;
    }
    List<String> unheard = routes.hasMap() ? List.of() : seeds.unheard();
    sessions.iterator().next().mapPoller.askOnly(unheard);
    if (!unheard.isEmpty()) {
      loop.schedule(recheck, loop.nowNs() + RECHECK_NS);
    }
  }

  private static DialException stranger(String address, String what) {
    return new DialException(DialException.Reason.STRANGER, "the node at " + address + " " + what);
  }
}
