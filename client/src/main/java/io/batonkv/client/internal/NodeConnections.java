package io.batonkv.client.internal;

import io.batonkv.protocol.map.Member;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A session's peers: one for each member that it has needed, or one for all the seeds. */
final class NodeConnections {
  private static final @Nullable NodeConnection[] NONE = {};

  private final Session session;
  private final ClusterView view;

  /** In the order of the map's members. */
  private @Nullable NodeConnection[] members = NONE;

  /** Has every call while there is no map, and none once there is. */
  private @Nullable NodeConnection seed;

  NodeConnections(Session session) {
    this.session = session;
    view = session.view;
    arrange();
  }

  /** Null if the shard has no primary. */
  @Nullable NodeConnection primaryOf(int shard) {
    RoutingTable routes = view.routes();
    if (!routes.hasMap()) {
      return seed();
    }
    int index = routes.primaryOf(shard);
    return index == RoutingTable.NO_MEMBER ? null : member(index);
  }

  /** The link to the shard's primary, if there is one. Makes no peer. */
  @Nullable NodeLink linkTo(int shard) {
    RoutingTable routes = view.routes();
    int index = routes.primaryOf(shard);
    NodeConnection peer =
        !routes.hasMap() ? seed : index == RoutingTable.NO_MEMBER ? null : members[index];
    return peer == null ? null : peer.link();
  }

  NodeConnection seed() {
    if (seed == null) {
      seed = new NodeConnection(session, view.seeds.any(session.timeoutNs), null);
    }
    return seed;
  }

  NodeConnection member(int index) {
    NodeConnection peer = members[index];
    if (peer == null) {
      Member member = view.routes().members.get(index);
      peer = new NodeConnection(session, view.connectorTo(member.address()), member);
      members[index] = peer;
    }
    return peer;
  }

  List<NodeConnection> all() {
    List<NodeConnection> all = new ArrayList<>();
    for (NodeConnection peer : members) {
      if (peer != null) {
        all.add(peer);
      }
    }
    if (seed != null) {
      all.add(seed);
    }
    return all;
  }

  List<NodeLink> links() {
    return all().stream().map(NodeConnection::link).filter(Objects::nonNull).toList();
  }

  /** Matches the peers to the present map, and closes those that have no place in it. */
  void arrange() {
    RoutingTable routes = view.routes();
    @Nullable NodeConnection[] before = members;
    members = routes.hasMap() ? new NodeConnection[routes.members.size()] : NONE;
    for (int i = 0; i < before.length; i++) {
      NodeConnection peer = before[i];
      if (peer != null) {
        place(peer, routes, i);
      }
    }
    NodeConnection first = seed;
    if (first == null || !routes.hasMap()) {
      return;
    }
    NodeLink link = first.link();
    if (link != null && link.greeting.cluster() == routes.cluster) {
      seed = null;
      place(first, routes, 0);
    } else if (link != null || !first.isAwaited()) {
      // A node that greeted as alone has not said which member it is, so it is dialled again.
      seed = null;
      first.close();
    }
  }

  private void place(NodeConnection peer, RoutingTable routes, int likely) {
    long node = peer.node();
    boolean stayed = likely < members.length && routes.members.get(likely).id() == node;
    int index = stayed ? likely : routes.indexOf(node);
    if (index == RoutingTable.NO_MEMBER || members[index] != null) {
      peer.close();
    } else {
      members[index] = peer;
      peer.become(routes.members.get(index));
    }
  }
}
