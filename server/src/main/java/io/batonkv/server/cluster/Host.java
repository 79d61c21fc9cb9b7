package io.batonkv.server.cluster;

import io.batonkv.server.disk.Disk;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.store.Store;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.loop.LoopThread;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The node, as its membership needs it.
 *
 * @param bound the address that it listens on
 * @param disk null if it keeps nothing
 * @param lease how long a client's read lease lasts
 * @param fabric by which its workers dial other nodes
 * @param onFailure hears of whatever the node cannot go on from
 */
public record Host(
    ClusterSettings settings,
    InetSocketAddress bound,
    Secret secret,
    @Nullable Disk disk,
    Fsync fsync,
    Duration lease,
    String fabric,
    List<Hand> workers,
    Consumer<Throwable> onFailure) {
  /** One worker. Its store may be used only on its thread. */
  public record Hand(LoopThread thread, Store store) {}

  /** Twice a client's, so that a whole one fits in it however late a heartbeat is answered. */
  Duration nodeLease() {
    return lease.multipliedBy(2);
  }

  /** Short enough that the others' leases outlast an election. */
  Duration minElectionTimeout() {
    return nodeLease().multipliedBy(3).dividedBy(10);
  }
}
