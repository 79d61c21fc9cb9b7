package io.batonkv.server.cluster;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.engine.ServingState;
import io.batonkv.server.engine.Store;
import io.batonkv.server.replication.ReplicationSettings;
import io.batonkv.server.replication.Replicator;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.tls.TlsMode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * The replicators of all a member's workers. It gives each map to all, and holds the lease that
 * they share.
 */
final class Replicators {
  private record WorkerReplicator(
      LoopThread thread, Dialer dialer, Replicator replicator, Store store) {}

  private final List<WorkerReplicator> workers = new ArrayList<>();
  private volatile long leaseEndNs;

  /**
   * Blocks until every worker replicates.
   *
   * @param alone the workers have been serving every shard, and go on until a lease says otherwise
   * @param reports is given each worker's, on that worker's thread
   */
  Replicators(
      NodeContext context,
      long cluster,
      Member self,
      boolean alone,
      BiConsumer<Integer, List<ShardReport>> reports) {
    leaseEndNs = alone ? ServingState.FOR_EVER : 0;
    int count = context.workers().size();
    for (int i = 0; i < count; i++) {
      int index = i;
      LoopThread thread = context.workers().get(i).thread();
      Store store = context.workers().get(i).store();
      DialSettings dialling =
          new DialSettings(
              context.fabric(),
              credentialsOf(context),
              dialTimeout(context),
              64,
              context.rdmaAddresses());
      Dialer dialer = new Dialer(thread, dialling);
      ReplicationSettings settings =
          new ReplicationSettings(
              self.id(),
              i,
              count,
              self.leaseNs() / 5,
              context.disk() == null
                  ? ReplicationSettings.WINDOW_BYTES_WITHOUT_LOG
                  : ReplicationSettings.WINDOW_BYTES,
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
            store.servingState().setLease(() -> leaseEndNs);
            if (!alone) {
              replicator.resignAll();
            }
            workers.add(new WorkerReplicator(thread, dialer, replicator, store));
          });
    }
  }

  int size() {
    return workers.size();
  }

  Service.Owner ownerOfLinksTo(int worker) {
    return new Service.Owner(workers.get(worker).thread, workers.get(worker).replicator::accept);
  }

  /** From any thread. */
  boolean hasLease() {
    return leaseEndNs > workers.get(0).thread.loop().nowNs();
  }

  /** From any thread. */
  long lastVersion() {
    return workers.stream()
        .mapToLong(worker -> worker.store.replica().contents().lastVersion())
        .max()
        .orElseThrow();
  }

  void setLeaseEnd(long endNs) {
    leaseEndNs = Math.max(0, endNs);
  }

  /** Gives clients this map from now on. */
  void publish(ClusterMap map) {
    byte[] bytes = MapFormat.encode(map.withUsers(Users.NONE));
    onAll(worker -> worker.store.setMap(map, bytes), () -> {});
  }

  /** {@code done} runs on the last worker to finish. */
  void applyMap(ClusterMap map, Runnable done) {
    onAll(worker -> worker.replicator.applyMap(map), done);
  }

  void resign(Runnable done) {
    onAll(worker -> worker.replicator.resignAll(), done);
  }

  /** Once the workers have stopped. */
  void close() {
    workers.forEach(worker -> worker.dialer.close());
  }

  /** Remote keys leave the host only inside TLS, whatever the node's mode. */
  private static Credentials credentialsOf(NodeContext context) {
    Credentials own = context.access().credentials();
    return own.tls() == TlsMode.OFF && !context.fabric().equals(TcpDialer.NAME)
        ? own.with(TlsMode.AUTO)
        : own;
  }

  /**
   * Each rail gets only a share of it, and a queue pair takes far longer to set up than a socket.
   */
  private static Duration dialTimeout(NodeContext context) {
    return context.fabric().equals(TcpDialer.NAME)
        ? context.callTimeout()
        : Collections.max(List.of(context.callTimeout(), DialSettings.DEFAULT_TIMEOUT));
  }

  private void onAll(Consumer<WorkerReplicator> action, Runnable done) {
    AtomicInteger left = new AtomicInteger(workers.size());
    for (WorkerReplicator worker : workers) {
      worker.thread.execute(
          () -> {
            action.accept(worker);
            if (left.decrementAndGet() == 0) {
              done.run();
            }
          });
    }
  }
}
