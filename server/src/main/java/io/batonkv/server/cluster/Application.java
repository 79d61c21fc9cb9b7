package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.cluster.Roster;
import io.batonkv.client.internal.cluster.SeedAnswer;
import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.Disk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * As whom a starting node enters a cluster: the member that it was, a new one, or the founder.
 *
 * @param contacts by address, the cluster's nodes that have answered it
 */
record Application(Member self, Identity identity, Map<String, ProbeReply> contacts) {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  /** Blocks while it asks other nodes. Returns null for a node that is to be alone. */
  static @Nullable Application of(
      Host host, ControlPort port, @Nullable Identity saved, List<String> seeds)
      throws IOException {
    if (saved != null) {
      return toReturn(host, port, saved);
    }
    // A member's shards are no whole store, and must not be served as one.
    Disk disk = host.disk();
    if (disk != null
        && (disk.names().contains(Archive.RAFT)
            || anyShard(host, epoch -> epoch != 0 && epoch != ClusterMap.FIRST_VERSION))) {
      throw new DamagedFileException(disk.path(Identity.FILE));
    }
    return new Discovery(host, port, !anyShard(host, epoch -> epoch != 0), seeds).run();
  }

  static IOException wasRemoved() {
    return new IOException(
        "this node was removed from its cluster; it can join anew with an empty --data-dir");
  }

  static Application toJoin(Host host, ClusterMap map, Survey survey, Supplier<String> likelyHost) {
    noteOverruledFlags(host.settings(), map);
    Member self = host.describe(Host.newId(), 0, likelyHost);
    Identity identity = new Identity(self.id(), 0, Disk.UNKNOWN_BOOT, false, true, false, map);
    return new Application(
        self, identity.started(host.boot(), host.fsync()), survey.repliesOf(map.id()));
  }

  /** The cluster takes no write until it has as many copies as one of this size needs. */
  static Application toFound(Host host, String likelyHost, int size) {
    Member self = host.describe(Host.newId(), 0, () -> likelyHost);
    ClusterSettings flags = host.settings();
    ClusterMap map =
        ClusterMap.ofOne(
            Host.newId(), self.withVote(true), flags.replicas(), flags.minInSync(), size);
    Identity identity = new Identity(self.id(), 0, Disk.UNKNOWN_BOOT, false, false, true, map);
    return new Application(self, identity.started(host.boot(), host.fsync()), Map.of());
  }

  /**
   * Asks whether the member is running already, at the address that it had and at wherever the
   * voters know it to be. Two processes with one id would have two votes, and two versions of its
   * copies.
   *
   * @param answersAt where this process itself answers as the member, or empty if it does not yet
   */
  static Survey refuseIfRunning(
      ControlPort port, Identity saved, List<String> seeds, String answersAt) throws IOException {
    Member last = saved.map().member(saved.node());
    List<String> addresses = new ArrayList<>(seeds);
    saved.map().members().stream()
        .filter(member -> member.voter() || member.equals(last))
        .forEach(member -> addresses.add(member.address()));
    Survey survey =
        port.survey(
            addresses,
            saved.node(),
            soFar ->
                (last == null || soFar.hasHeardFrom(last.address()))
                    && soFar.accountsFor(seeds)
                    && soFar.repliesOf(saved.map().id()).values().stream()
                        .anyMatch(reply -> reply.state() == ProbeReply.State.MEMBER));
    survey.replies().values().removeIf(reply -> reply.process() == port.process);
    for (Map.Entry<String, ProbeReply> each : survey.repliesOf(saved.map().id()).entrySet()) {
      ProbeReply reply = each.getValue();
      String runningAt = reply.node() == saved.node() ? each.getKey() : reply.runningAt();
      if (!runningAt.isEmpty() && !runningAt.equals(answersAt)) {
        throw new IOException(
            "this data directory is a copy of that of node %s, which is running at %s; a new node starts with an empty --data-dir and --join"
                .formatted(Member.nameOf(saved.node()), runningAt));
      }
    }
    return survey;
  }

  private static Application toReturn(Host host, ControlPort port, Identity saved)
      throws IOException {
    ClusterMap map = saved.map();
    if (map.member(saved.node()) == null && !saved.newcomer()) {
      throw wasRemoved();
    }
    // A voter that has forgotten its votes and its log could let two leaders be elected.
    Disk disk = requireNonNull(host.disk());
    if (!saved.newcomer() && !saved.founding() && !disk.names().contains(Archive.RAFT)) {
      throw new DamagedFileException(disk.path(Archive.RAFT));
    }
    List<String> seeds = host.settings().joinAddresses();
    Survey survey = refuseIfRunning(port, saved, seeds, "");
    Map<String, ProbeReply> contacts = survey.repliesOf(map.id());
    if (Collections.disjoint(contacts.keySet(), seeds)) {
      refuseIfSentElsewhere(survey, seeds, map);
    }
    noteOverruledFlags(host.settings(), map);
    Identity identity = saved.started(host.boot(), host.fsync());
    Member self =
        host.describe(
            saved.node(), identity.losses(), () -> Addresses.ownHostIn(map, saved.node()));
    return new Application(self, identity, contacts);
  }

  /**
   * What answers at a member's address may be that member with an empty disk, which is no error.
   */
  private static void refuseIfSentElsewhere(Survey survey, List<String> seeds, ClusterMap map)
      throws IOException {
    SeedAnswer own = new SeedAnswer("", Roster.of(map));
    survey.throwIfRefused(seeds.stream().filter(seed -> !own.roster().counts(seed)).toList());
    for (SeedAnswer other : survey.stores()) {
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

  private static boolean anyShard(Host host, LongPredicate epoch) {
    AtomicBoolean found = new AtomicBoolean();
    host.onEveryShard(
        (store, shard) ->
            found.compareAndSet(false, epoch.test(store.replica().contents().epoch(shard))));
    return found.get();
  }
}
