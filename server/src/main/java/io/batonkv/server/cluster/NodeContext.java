package io.batonkv.server.cluster;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.access.Access;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.Log;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.transport.link.LoopThread;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The node, as its membership needs it.
 *
 * @param bound the address that it listens on
 * @param hasFixedPort it was told its port, so another node may have had that address
 * @param disk null if it keeps nothing
 * @param lease how long the node's lease lasts, and so a client's at most
 * @param fabric by which its workers dial other nodes
 * @param rdmaAddresses from which they may do so; empty for all
 * @param refusal why the node refuses writes just now, or an empty string
 * @param onFailure hears of whatever the node cannot go on from
 */
public record NodeContext(
    ClusterSettings settings,
    InetSocketAddress bound,
    boolean hasFixedPort,
    Access access,
    @Nullable Disk disk,
    Fsync fsync,
    Duration lease,
    String fabric,
    List<InetAddress> rdmaAddresses,
    List<WorkerHandle> workers,
    ClusterClock clock,
    Supplier<String> refusal,
    Consumer<Throwable> onFailure) {
  private static final SecureRandom RANDOM = new SecureRandom();

  /** One worker. Its store and its log may be used only on its thread. */
  public record WorkerHandle(LoopThread thread, Store store, Log log) {}

  /** For a cluster, a node or a start of one: twelve hex digits, and never zero. */
  static long newId() {
    return RANDOM.nextLong(1L << 44, 1L << 48);
  }

  /** A new start of this node. The host is asked for only if the flags do not settle it. */
  Member describe(long id, long losses, Supplier<String> likelyHost) {
    return new Member(
        id,
        settings.addressOf(bound, likelyHost),
        settings.zone(),
        workers.size(),
        lease.toNanos(),
        newId(),
        losses,
        Member.State.UP,
        false,
        false,
        workers.stream().anyMatch(worker -> worker.store.replica().capacity().mayEvict()));
  }

  /** Whether the node listens at {@code HOST:PORT}, or advertises that. */
  boolean isAt(String address) {
    return Addresses.isOwn(address, bound)
        || settings.addressOf(bound, () -> "").equalsIgnoreCase(address);
  }

  long boot() {
    return disk == null ? Disk.UNKNOWN_BOOT : disk.boot();
  }

  /** Runs the action for each shard, on the thread of the worker that owns it, and waits. */
  void onEveryShard(ObjIntConsumer<Store> action) {
    for (WorkerHandle worker : workers) {
      worker.thread.await(
          () ->
              IntStream.range(0, Shards.COUNT)
                  .filter(
                      shard -> WorkerState.ownerOf(shard, workers.size()) == worker.store.worker())
                  .forEach(shard -> action.accept(worker.store, shard)));
    }
  }

  /** How long a call to another node may take. Other waits are counted in these. */
  static Duration callTimeout(Duration lease) {
    return lease.multipliedBy(2);
  }

  Duration callTimeout() {
    return callTimeout(lease);
  }

  /**
   * Long, so that a busy host neither begins elections nor fails to finish them. A leader that has
   * failed is found sooner: see {@link ControlPlane}.
   */
  Duration minElectionTimeout() {
    return lease.multipliedBy(3);
  }
}
