package io.batonkv.client.internal.session;

import io.batonkv.client.internal.cluster.Member;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A session's peers: one for each member that it has needed, or one for all the seeds. */
final class Peers {
  private static final @Nullable Peer[] NONE = {};

  private final Session session;
  private final Directory directory;

  /** In the order of the map's members. */
  private @Nullable Peer[] members = NONE;

  /** Has every call while there is no map, and none once there is. */
  private @Nullable Peer seed;

  Peers(Session session) {
    this.session = session;
    directory = session.directory;
    arrange();
  }

  /** Null if the shard has no primary. */
  @Nullable Peer primaryOf(int shard) {
    Routes routes = directory.routes();
    if (!routes.hasMap()) {
      return seed();
    }
    int index = routes.primaryOf(shard);
    return index == Routes.NO_MEMBER ? null : member(index);
  }

  /** The link to the shard's primary, if there is one. Makes no peer. */
  @Nullable NodeLink linkTo(int shard) {
    Routes routes = directory.routes();
    int index = routes.primaryOf(shard);
    Peer peer = !routes.hasMap() ? seed : index == Routes.NO_MEMBER ? null : members[index];
    return peer == null ? null : peer.link();
  }

  Peer seed() {
    if (seed == null) {
      seed = new Peer(session, directory.seeds.any(session.timeoutNs), null);
    }
    return seed;
  }

  Peer member(int index) {
    Peer peer = members[index];
    if (peer == null) {
      Member member = directory.routes().members.get(index);
      peer = new Peer(session, directory.connectorTo(member.address()), member);
      members[index] = peer;
    }
    return peer;
  }

  List<Peer> all() {
    List<Peer> all = new ArrayList<>();
    for (Peer peer : members) {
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
    return all().stream().map(Peer::link).filter(Objects::nonNull).toList();
  }

  /** Matches the peers to the present map, and closes those that have no place in it. */
  void arrange() {
    Routes routes = directory.routes();
    @Nullable Peer[] before = members;
    members = routes.hasMap() ? new Peer[routes.members.size()] : NONE;
    for (int i = 0; i < before.length; i++) {
      Peer peer = before[i];
      if (peer != null) {
        place(peer, routes, i);
      }
    }
    Peer first = seed;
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

  private void place(Peer peer, Routes routes, int likely) {
    long node = peer.node();
    boolean stayed = likely < members.length && routes.members.get(likely).id() == node;
    int index = stayed ? likely : routes.indexOf(node);
    if (index == Routes.NO_MEMBER || members[index] != null) {
      peer.close();
    } else {
      members[index] = peer;
      peer.become(routes.members.get(index));
    }
  }
}
