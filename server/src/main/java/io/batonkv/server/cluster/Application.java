package io.batonkv.server.cluster;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.Disk;
import io.batonkv.server.peer.Intent;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * As whom a starting node asks to be let into a cluster: the member that it was, or a new one.
 *
 * @param contact the answer of a member that {@code --join} names, if there was one
 */
record Application(Member self, Identity identity, Seeds.@Nullable Contact contact) {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  /** How many node leases a new node keeps trying, since the others may be starting too. */
  private static final int SEED_PATIENCE = 20;

  /** Blocks while it asks the seeds. Returns null for a node that is to be alone. */
  static @Nullable Application of(Host host, @Nullable Identity saved, Seeds seeds)
      throws IOException {
    if (saved != null) {
      return toReturn(host, saved, seeds);
    }
    // A member's shards are no whole store, and must not be served as one.
    Disk disk = host.disk();
    if (disk != null
        && (disk.names().contains(Archive.RAFT)
            || anyShard(host, epoch -> epoch != 0 && epoch != ClusterMap.FIRST_VERSION))) {
      throw new DamagedFileException(disk.path(Identity.FILE));
    }
    return seeds.isEmpty() ? null : toJoin(host, seeds);
  }

  static IOException wasRemoved() {
    return new IOException(
        "this node was removed from its cluster; it can join anew with an empty --data-dir");
  }

  private static Application toReturn(Host host, Identity saved, Seeds seeds) throws IOException {
    if (saved.map().member(saved.node()) == null && !saved.newcomer()) {
      throw wasRemoved();
    }
    Identity identity = saved.started(host.boot(), host.fsync());
    Member self =
        host.describe(
            saved.node(), identity.losses(), () -> Seeds.ownHostIn(saved.map(), saved.node()));
    Intent intent =
        new Intent(saved.map().id(), self.id(), Member.NONE, Intent.CONTROL, self.address());
    try {
      return new Application(
          self, identity, seeds.isEmpty() ? null : seeds.ask(intent, Duration.ZERO));
    } catch (IOException e) {
      if (Seeds.isRefusal(e)) {
        throw new IOException("cannot join: " + e.getMessage(), e);
      }
      LOG.debug("--join does not answer, so the members are sought where they were", e);
      return new Application(self, identity, null);
    }
  }

  private static Application toJoin(Host host, Seeds seeds) throws IOException {
    if (anyShard(host, epoch -> epoch != 0)) {
      throw new IOException(
          "this node has data of its own, and only an empty one can join; let the others join it, or back it up and give a new --data-dir");
    }
    Seeds.Contact contact;
    try {
      contact = seeds.ask(Intent.VISITOR, host.nodeLease().multipliedBy(SEED_PATIENCE));
    } catch (IOException e) {
      String advice =
          Seeds.isRefusal(e) ? "" : "; a new cluster's first node starts without --join";
      throw new IOException("cannot join: " + e.getMessage() + advice, e);
    }
    ClusterMap map = contact.map();
    ClusterSettings flags = host.settings();
    if (flags.replicas() != map.replicas() || flags.minInSync() != map.minInSync()) {
      LOG.info(
          "the cluster has --replicas {} and --min-in-sync {}", map.replicas(), map.minInSync());
    }
    Member self = host.describe(Host.newId(), 0, () -> Seeds.hostToward(contact.address()));
    Identity identity = new Identity(self.id(), 0, Disk.UNKNOWN_BOOT, false, true, false, map);
    return new Application(self, identity.started(host.boot(), host.fsync()), contact);
  }

  private static boolean anyShard(Host host, LongPredicate epoch) {
    AtomicBoolean found = new AtomicBoolean();
    host.onEveryShard(
        (store, shard) ->
            found.compareAndSet(false, epoch.test(store.replica().contents().epoch(shard))));
    return found.get();
  }
}
