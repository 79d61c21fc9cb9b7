package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.persist.DataDirectory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What becomes of a node whose start finds a damaged file, or that its directory is an older copy.
 * A member sets its files aside and enters its cluster as if it had lost its disk, but only once
 * the leader has confirmed that the others have all that it had. Any other node refuses to start,
 * with its files untouched.
 */
public final class DamageRepair {
  private static final Logger LOG = LoggerFactory.getLogger(DamageRepair.class);

  /** For so many call time-outs it waits for a leader, since the others may be starting too. */
  private static final int TIMEOUTS_UNTIL_GIVING_UP = 60;

  private final ControlPort port;
  private final Disk disk;
  private final IOException damage;
  private final InetSocketAddress bound;

  /** Null if that file is the damaged one. */
  private final @Nullable NodeIdentity saved;

  public DamageRepair(ControlPort port, Disk disk, InetSocketAddress bound, IOException damage)
      throws IOException {
    this.port = port;
    this.disk = disk;
    this.bound = bound;
    this.damage = damage;
    saved = readIfSound(disk);
  }

  /** Blocks until the directory is empty, and returns the addresses of the cluster's members. */
  public List<String> run(ClusterSettings settings, boolean hasFixedPort) throws IOException {
    return run(settings, hasFixedPort, port.callTimeout.multipliedBy(TIMEOUTS_UNTIL_GIVING_UP));
  }

  List<String> run(ClusterSettings settings, boolean hasFixedPort, Duration patience)
      throws IOException {
    List<String> addresses = new ArrayList<>(settings.joinAddresses());
    if (Collections.disjoint(disk.names(), List.of(NodeIdentity.FILE, MemberFiles.RAFT))
        || (saved != null && saved.map().members().size() == 1)) {
      throw refusal("no other node has the data");
    } else if (saved != null) {
      MemberStart.refuseIfRunning(port, saved, addresses, "");
      saved.map().members().forEach(member -> addresses.add(member.address()));
    } else if (addresses.isEmpty() && !hasFixedPort) {
      throw refusal("without --join this node cannot find its cluster");
    }
    LOG.warn("{}; asking the cluster whether it has all of this node's data", damage.getMessage());
    ClusterMap map = awaitMarkedDown(addresses, patience);
    setFilesAside();
    LOG.warn(
        "this node is copying its data from the others; its old files stay in {} until the cluster is healthy",
        disk.path(DataDirectory.DAMAGED));
    return map.members().stream().filter(Member::isAlive).map(Member::address).toList();
  }

  /** Deletes the files that were set aside, once every shard has all its copies again. */
  static void finish(Disk disk, NodeIdentity identity) throws IOException {
    if (!identity.isNewcomer()
        && ClusterHealth.problemOf(identity.map()).isEmpty()
        && disk.names().contains(DataDirectory.DAMAGED)) {
      disk.delete(DataDirectory.DAMAGED);
      LOG.info("the repair is done, and {} is deleted", disk.path(DataDirectory.DAMAGED));
    }
  }

  /** Returns a confirmed map in which this member is down, and all its shards are served. */
  private ClusterMap awaitMarkedDown(List<String> addresses, Duration patience) throws IOException {
    Duration giveUpAt = port.openFor().plus(patience);
    while (true) {
      ClusterMap map = askLeader(addresses);
      Member old = map == null ? null : oldSelfIn(map);
      if (map != null && old == null && saved != null) {
        if (!saved.isNewcomer()) {
          throw MemberStart.wasRemoved();
        }
        return map;
      } else if (map != null && old != null && !old.isAlive()) {
        long shards = ShardRoles.shardsDependingOn(map, old.id());
        if (shards > 0) {
          throw refusal("no other node is known to have all of " + shards + " of its shards");
        }
        if (isServedWithout(map, old.id())) {
          return map;
        }
      } else if (map == null
          && saved != null
          && ClusterHealth.isOnlyVoter(saved.map(), saved.node())) {
        throw refusal(
            "it is its cluster's only voter, so run baton cluster recover on another member");
      }
      if (port.openFor().compareTo(giveUpAt) > 0) {
        throw refusal(
            map == null
                ? "it repairs itself only while most of its cluster's voters are up without it"
                : old == null || old.isAlive()
                    ? "its cluster has no member at this address that is down"
                    : "the other copies of some of its shards are down too");
      }
      port.waitFor("its cluster to confirm that the others have all of its data");
    }
  }

  /** A copy that the map calls in sync, but whose node is down, may be damaged too. */
  private static boolean isServedWithout(ClusterMap map, long node) {
    return map.shards().stream()
        .filter(shard -> shard.isHeldBy(node))
        .allMatch(Placement::isServed);
  }

  private @Nullable ClusterMap askLeader(List<String> known) throws IOException {
    List<String> addresses = new ArrayList<>(port.calls().keySet());
    addresses.addAll(known);
    ProbeResults probes = port.probe(addresses, Member.NONE, soFar -> false);
    ClusterMap seen = saved != null ? saved.map() : probes.chooseMap();
    if (seen == null) {
      return null;
    }
    for (Map.Entry<String, ProbeReply> member : probes.repliesOf(seen.id()).entrySet()) {
      // The leader may be a member that this node has not heard of.
      requireNonNull(member.getValue().map()).members().stream()
          .filter(each -> each.voter() && !known.contains(each.address()))
          .forEach(each -> known.add(each.address()));
      byte[] bytes = port.tryCall(member.getKey(), ControlTopic.STATUS.request());
      ControlReply answer = bytes == null ? null : ControlReply.decode(bytes);
      if (answer != null && answer.confirmed()) {
        return answer.map();
      }
    }
    return null;
  }

  private @Nullable Member oldSelfIn(ClusterMap map) {
    return saved != null
        ? map.member(saved.node())
        : map.members().stream()
            .filter(
                member -> port.wasCalledAs(member.id()) || Addresses.isOwn(member.address(), bound))
            .max(Comparator.comparing(member -> !member.draining()))
            .orElse(null);
  }

  /**
   * The state file goes first and the member's own files last, so that after a crash in between the
   * next start again finds a damaged member.
   */
  private void setFilesAside() throws IOException {
    Disk aside = new LocalDisk(disk.path(DataDirectory.DAMAGED));
    List<String> names = new ArrayList<>(DataDirectory.dataFiles(disk));
    Stream.of(MemberFiles.RAFT, NodeIdentity.FILE)
        .filter(disk.names()::contains)
        .forEach(names::add);
    for (String name : names) {
      aside.delete(name);
      Files.move(disk.path(name), aside.path(name));
      aside.syncNames();
      disk.syncNames();
    }
  }

  private IOException refusal(String why) {
    return new IOException(
        "%s; %s. Its data is untouched: baton salvage --data-dir %s FILE saves all that still verifies, for baton restore"
            .formatted(damage.getMessage(), why, disk.path("")),
        damage);
  }

  private static @Nullable NodeIdentity readIfSound(Disk disk) throws IOException {
    try {
      return NodeIdentity.read(disk);
    } catch (DamagedFileException e) {
      return null;
    }
  }
}
