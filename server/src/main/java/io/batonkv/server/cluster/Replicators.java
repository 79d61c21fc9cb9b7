package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.engine.ServingState;
import io.batonkv.server.engine.Store;
import io.batonkv.server.replication.ReplicationSettings;
import io.batonkv.server.replication.Replicator;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.link.LoopThread;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** A member's workers, as one: it has them all obey a map, and holds the lease that they share. */
final class Replicators {
  private record Part(
      LoopThread thread, Dialer dialer, Replicator replicator, ServingState authority) {}

  private final List<Part> parts = new ArrayList<>();
  private volatile long leaseEndNs;

  /**
   * Blocks until every worker replicates.
   *
   * @param alone the workers have been serving every shard, and go on until a lease says otherwise
   * @param reports is given each worker's, on that worker's thread
   */
  Replicators(
      NodeContext host,
      long cluster,
      Member self,
      boolean alone,
      BiConsumer<Integer, List<ShardReport>> reports) {
    leaseEndNs = alone ? ServingState.FOR_EVER : 0;
    int count = host.workers().size();
    for (int i = 0; i < count; i++) {
      int index = i;
      LoopThread thread = host.workers().get(i).thread();
      Store store = host.workers().get(i).store();
      DialSettings dialling =
          new DialSettings(
              host.fabric(), host.secret(), host.nodeLease(), 64, host.rdmaAddresses());
      Dialer dialer = new Dialer(thread, dialling);
      ReplicationSettings settings =
          new ReplicationSettings(
              self.id(),
              i,
              count,
              self.leaseNs() / 10,
              ReplicationSettings.BACKLOG_BYTES,
              ReplicationSettings.COPY_BYTES_PER_SECOND);
      Replicator.Peers peers =
          (member, worker) ->
              dialer.to(
                  NodeAddresses.parse(member.address()),
                  new PeerIntent(cluster, self.id(), member.id(), worker, "").encode());
      thread.await(
          () -> {
            Replicator replicator =
                new Replicator(
                    thread.loop(),
                    store.replica(),
                    settings,
                    peers,
                    each -> reports.accept(index, each));
            thread.add(replicator);
            store.authority().setLease(() -> leaseEndNs);
            if (!alone) {
              replicator.resignAll();
            }
            parts.add(new Part(thread, dialer, replicator, store.authority()));
          });
    }
  }

  int size() {
    return parts.size();
  }

  Service.Owner ownerOfLinksTo(int worker) {
    return new Service.Owner(parts.get(worker).thread, parts.get(worker).replicator::accept);
  }

  /** From any thread. */
  boolean hasLease() {
    return leaseEndNs > parts.get(0).thread.loop().nowNs();
  }

  void setLeaseEnd(long endNs) {
    leaseEndNs = Math.max(0, endNs);
  }

  /** Gives clients this map from now on. */
  void publish(ClusterMap map) {
    byte[] bytes = MapFormat.encode(map);
    onAll(part -> part.authority.setMap(map.version(), bytes), () -> {});
  }

  /** {@code done} runs on the last worker to finish. */
  void obey(ClusterMap map, Runnable done) {
    onAll(part -> part.replicator.obey(map), done);
  }

  void resign(Runnable done) {
    onAll(part -> part.replicator.resignAll(), done);
  }

  /** Once the workers have stopped. */
  void close() {
    parts.forEach(part -> part.dialer.close());
  }

  private void onAll(Consumer<Part> action, Runnable done) {
    AtomicInteger left = new AtomicInteger(parts.size());
    for (Part part : parts) {
      part.thread.execute(
          () -> {
            action.accept(part);
            if (left.decrementAndGet() == 0) {
              done.run();
            }
          });
    }
  }
}
