package io.batonkv.loadgen.check;

import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a check does.
 *
 * @param duration no fault begins after this, unless it is required
 * @param required these come first, in this order
 * @param faults those to draw from
 * @param possible those that {@link Fault#SEVERAL} draws from, which are all that the host allows
 * @param lease the nodes' {@code --lease}. Every pause and time-out of the check is a multiple of
 *     it.
 * @param datagrams whether the nodes have every light link send datagrams
 * @param resp whether some clients use the nodes' Redis ports
 * @param rdmaWire the nodes' RDMA address and then the clients', or empty for all at both ends
 * @param keep an empty directory for the evidence; null for one that is kept only on failure
 * @param history a file for the history as JSON, or null
 */
public record CheckSettings(
    long seed,
    Duration duration,
    String fabric,
    List<Fault> required,
    List<Fault> faults,
    List<Fault> possible,
    Duration lease,
    boolean datagrams,
    boolean resp,
    List<InetAddress> rdmaWire,
    @Nullable Path keep,
    @Nullable Path history) {
  public static final String TCP = "tcp";
  public static final String RDMA = "rdma";

  /** Whether any such fault may be done. */
  boolean uses(Predicate<Fault> kind) {
    return (faults.contains(Fault.SEVERAL) ? possible : faults).stream().anyMatch(kind);
  }

  boolean isRdma() {
    return fabric.equals(RDMA);
  }

  /** Whether clients read a node's memory for themselves, and so even while it is paused. */
  boolean isOneSided() {
    return !fabric.equals(TCP) && !datagrams;
  }

  /** Whether all nodes have one --join list. Otherwise the first has none, and the rest name it. */
  boolean sharesJoinList() {
    return seed % 2 == 0;
  }

  Duration leases(double count) {
    return Duration.ofNanos((long) (count * lease.toNanos()));
  }

  /** How long the check waits for anything. It is generous, so that only a stuck cluster fails. */
  Duration waitLimit() {
    return Duration.ofSeconds(Math.max(180, leases(60).toSeconds()));
  }
}
