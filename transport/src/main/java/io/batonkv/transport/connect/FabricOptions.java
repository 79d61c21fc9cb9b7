package io.batonkv.transport.connect;

import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.rdma.RdmaDialer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What is left to try at one node, and why the rest did not serve. A node gives a handshake one
 * attempt, so this lasts from each handshake to the next.
 */
final class FabricOptions {
  private static final int ALL_RAILS = -1;

  /**
   * One thing to try.
   *
   * @param rails a mask of the rails that the node has up, or 0 on a fabric that has none
   * @param shares among how many the remaining time is divided, this one included
   */
  record Attempt(FabricDialer fabric, FabricDialer.Way way, int rails, int shares) {}

  private final Deque<FabricDialer> fabrics;
  private final OptionalInt onlyRail;
  private final List<String> passedOver = new ArrayList<>();
  private boolean rdmaFailed;

  // These two fields describe the fabric that is being tried, which is the first in the list.
  private final Set<String> failures = new LinkedHashSet<>();
  private int untriedRails;

  FabricOptions(List<FabricDialer> fabrics, OptionalInt onlyRail) {
    this.fabrics = new ArrayDeque<>(fabrics);
    this.onlyRail = onlyRail;
    untriedRails = onlyRail.isPresent() ? 1 << onlyRail.getAsInt() : ALL_RAILS;
    if (onlyRail.isPresent()) {
      this.fabrics.removeIf(fabric -> !fabric.name().equals(RdmaDialer.NAME));
      if (this.fabrics.isEmpty()) {
        passedOver.add("only rdma has rails");
      }
    }
  }

  boolean isEmpty() {
    return fabrics.isEmpty();
  }

  /** Why each fabric that has been given up did not serve; empty if none has. */
  String reasons() {
    return String.join("; ", passedOver);
  }

  /** Whether the node offered rdma, and it was given up. */
  boolean hasRdmaFailed() {
    return rdmaFailed;
  }

  /** Reads the rest of a WELCOME. Returns null if nothing in it is worth trying. */
  @Nullable Attempt choose(ByteBuffer welcome) {
    Map<String, ByteBuffer> offers = new HashMap<>();
    Map<String, String> excuses = new HashMap<>();
    while (welcome.hasRemaining()) {
      String fabric = HandshakeFields.text(welcome);
      String excuse = HandshakeFields.text(welcome);
      ByteBuffer offer = HandshakeFields.buffer(welcome);
      if (excuse.isEmpty()) {
        offers.put(fabric, offer);
      } else {
        excuses.put(fabric, ": " + excuse);
      }
    }
    while (!fabrics.isEmpty()) {
      FabricDialer fabric = fabrics.getFirst();
      ByteBuffer offer = offers.get(fabric.name());
      if (offer == null) {
        giveUp(
            "the node does not offer " + fabric.name() + excuses.getOrDefault(fabric.name(), ""));
        continue;
      }
      try {
        return attempt(fabric, offer);
      } catch (IOException e) {
        failures.add(DialException.describe(e));
        giveUpAsFailed();
      }
    }
    return null;
  }

  void onFailed(Attempt attempt, Throwable failure) {
    failures.add(DialException.describe(failure));
    untriedRails &= ~(1 << attempt.way().rail());
    if (attempt.shares() == 1 + laterShares()) {
      giveUpAsFailed();
    }
  }

  private Attempt attempt(FabricDialer fabric, ByteBuffer offer) throws IOException {
    int rails = fabric.railsIn(offer);
    if (onlyRail.isPresent() && (rails & untriedRails) == 0) {
      throw new IOException("the node does not offer rail " + onlyRail.getAsInt());
    }
    List<FabricDialer.Way> ways = fabric.ways(offer, untriedRails);
    if (ways.isEmpty()) {
      throw new IOException(
          onlyRail.isPresent()
              ? "no RDMA address that was named reaches rail " + onlyRail.getAsInt()
              : "the node offers no other rail");
    }
    return new Attempt(fabric, ways.get(0), rails, ways.size() + laterShares());
  }

  private int laterShares() {
    return fabrics.size() > 1 ? 1 : 0;
  }

  private void giveUpAsFailed() {
    rdmaFailed |= fabrics.getFirst().name().equals(RdmaDialer.NAME);
    giveUp(fabrics.getFirst().name() + " is unavailable: " + String.join("; ", failures));
  }

  private void giveUp(String reason) {
    passedOver.add(reason);
    fabrics.removeFirst();
    failures.clear();
    untriedRails = ALL_RAILS;
  }
}
