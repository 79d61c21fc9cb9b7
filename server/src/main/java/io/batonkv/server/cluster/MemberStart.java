package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.map.SeedAnswer;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How a starting node enters a cluster: as the member that it was, as a new one, or as the founder.
 *
 * @param contacts by address, the cluster's nodes that have answered it
 */
record MemberStart(Member self, NodeIdentity identity, Map<String, ProbeReply> contacts) {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  /** Blocks while it asks other nodes. Returns null for a node that is to be alone. */
  static @Nullable MemberStart of(
      NodeContext context, ControlPort port, @Nullable NodeIdentity saved, List<String> seeds)
      throws IOException {
    if (saved != null) {
      return toReturn(context, port, saved);
    }
    // A member's shards are no whole store, and must not be served as one.
    Disk disk = context.disk();
    if (disk != null
        && (disk.names().contains(MemberFiles.RAFT)
            || anyShard(
                context,
                log ->
                    log.fence() != 0
                        || (log.epoch() != 0 && log.epoch() != ClusterMap.FIRST_VERSION)))) {
      throw new DamagedFileException(disk.path(NodeIdentity.FILE));
    }
    return new Discovery(context, port, !anyShard(context, log -> log.epoch() != 0), seeds).run();
  }

  static IOException wasRemoved() {
    return new IOException(
        "this node was removed from its cluster; it can join anew with an empty --data-dir");
  }

  static MemberStart toJoin(
      NodeContext context, ClusterMap map, ProbeResults probes, Supplier<String> likelyHost) {
    noteOverruledFlags(context.settings(), map);
    Member self = context.describe(NodeContext.newId(), 0, likelyHost);
    NodeIdentity identity =
        new NodeIdentity(self.id(), 0, Disk.UNKNOWN_BOOT, false, NodeIdentity.Stage.NEWCOMER, map);
    return new MemberStart(
        self, identity.started(context.boot(), context.fsync()), probes.repliesOf(map.id()));
  }

  /** The cluster takes no write until it has as many copies as one of this size needs. */
  static MemberStart toFound(NodeContext context, String likelyHost, int size) {
    Member self = context.describe(NodeContext.newId(), 0, () -> likelyHost);
    ClusterSettings flags = context.settings();
    ClusterMap map =
        ClusterMap.ofOne(
                NodeContext.newId(), self.withVote(true), flags.replicas(), flags.minInSync(), size)
            .withUsers(context.access().users());
    NodeIdentity identity =
        new NodeIdentity(self.id(), 0, Disk.UNKNOWN_BOOT, false, NodeIdentity.Stage.FOUNDING, map);
    return new MemberStart(self, identity.started(context.boot(), context.fsync()), Map.of());
  }

  /**
   * Asks whether the member is running already, at the address that it had and at wherever the
   * voters know it to be. Two processes with one id would have two votes, and two versions of its
   * copies.
   *
   * @param answersAt where this process itself answers as the member, or empty if it does not yet
   */
  static ProbeResults refuseIfRunning(
      ControlPort port, NodeIdentity saved, List<String> seeds, String answersAt)
      throws IOException {
    Member last = saved.map().member(saved.node());
    List<String> addresses = new ArrayList<>(seeds);
    saved.map().members().stream()
        .filter(member -> member.voter() || member.equals(last))
        .forEach(member -> addresses.add(member.address()));
    ProbeResults probes =
        port.probe(
            addresses,
            saved.node(),
            soFar ->
                (last == null || soFar.hasHeardFrom(last.address()))
                    && soFar.accountsFor(seeds)
                    && soFar.repliesOf(saved.map().id()).values().stream()
                        .anyMatch(reply -> reply.state() == ProbeReply.State.MEMBER));
    probes.replies().values().removeIf(reply -> reply.process() == port.process);
    for (Map.Entry<String, ProbeReply> each : probes.repliesOf(saved.map().id()).entrySet()) {
      ProbeReply reply = each.getValue();
      String runningAt = reply.node() == saved.node() ? each.getKey() : reply.runningAt();
      if (!runningAt.isEmpty() && !runningAt.equals(answersAt)) {
        throw new IOException(
            "this data directory is a copy of that of node %s, which is running at %s; a new node starts with an empty --data-dir and --join"
                .formatted(Member.nameOf(saved.node()), runningAt));
      }
    }
    return probes;
  }

  private static MemberStart toReturn(NodeContext context, ControlPort port, NodeIdentity saved)
      throws IOException {
    ClusterMap map = saved.map();
    if (map.member(saved.node()) == null && !saved.isNewcomer()) {
      throw wasRemoved();
    }
    // A voter that has forgotten its votes and its log could let two leaders be elected.
    Disk disk = requireNonNull(context.disk());
    if (saved.stage() == NodeIdentity.Stage.MEMBER && !disk.names().contains(MemberFiles.RAFT)) {
      throw new DamagedFileException(disk.path(MemberFiles.RAFT));
    }
    List<String> seeds = context.settings().joinAddresses();
    ProbeResults probes = refuseIfRunning(port, saved, seeds, "");
    Map<String, ProbeReply> contacts = probes.repliesOf(map.id());
    if (Collections.disjoint(contacts.keySet(), seeds)) {
      refuseIfSentElsewhere(probes, seeds, map);
    }
    noteOverruledFlags(context.settings(), map);
    NodeIdentity identity = saved.started(context.boot(), context.fsync());
    Member self =
        context.describe(
            saved.node(), identity.losses(), () -> Addresses.ownHostIn(map, saved.node()));
    return new MemberStart(self, identity, contacts);
  }

  /**
   * What answers at a member's address may be that member with an empty disk, which is no error.
   */
  private static void refuseIfSentElsewhere(ProbeResults probes, List<String> seeds, ClusterMap map)
      throws IOException {
    SeedAnswer own = new SeedAnswer("", Roster.of(map));
    probes.throwIfRefused(seeds.stream().filter(seed -> !own.roster().counts(seed)).toList());
    for (SeedAnswer other : probes.stores()) {
      if (seeds.contains(other.seed()) && !other.isDisplacedBy(own)) {
        throw new IOException(
            "cannot join %s: this data directory belongs to cluster %s; correct --join, or give an empty --data-dir"
                .formatted(other, Member.nameOf(map.id())));
      }
    }
  }

  private static void noteOverruledFlags(ClusterSettings flags, ClusterMap map) {
    if (flags.replicas() != map.replicas() || flags.minInSync() != map.minInSync()) {
      LOG.info(
          "the cluster has --replicas {} and --min-in-sync {}, whatever this node's flags say",
          map.replicas(),
          map.minInSync() == ClusterMap.MAJORITY ? "majority" : map.minInSync());
    }
  }

  private static boolean anyShard(NodeContext context, Predicate<ShardLog> which) {
    AtomicBoolean found = new AtomicBoolean();
    context.onEveryShard(
        (store, shard) -> found.compareAndSet(false, which.test(store.replica().log(shard))));
    return found.get();
  }
}
