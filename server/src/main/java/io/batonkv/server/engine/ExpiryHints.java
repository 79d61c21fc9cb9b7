package io.batonkv.server.engine;

import java.io.IOException;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * For each segment, a time before which none of its entries expires.
 *
 * <p>The hints are the leaves of a binary tree in which a node holds the earlier of its children:
 * node 1 is the root, and the children of n are 2n and 2n + 1. So the earliest hint is always at
 * hand, and a search passes over any number of segments in a few steps.
 */
final class ExpiryHints {
  static final long NEVER = Long.MAX_VALUE;

  private static final int ROOT = 1;
  private static final int END_OF_IMAGE = -1;

  private final int segments;

  /** Holds the distance from {@link #NEVER}, so that untouched memory means no expiry. */
  private final UnsafeBuffer nodes;

  /** The number of segments must be a power of two. */
  ExpiryHints(TableMemory memory, int segments) {
    this.segments = segments;
    int bytes = 2 * segments * Long.BYTES;
    nodes = new UnsafeBuffer(memory.map(bytes), bytes);
  }

  long earliestMs() {
    return get(ROOT);
  }

  void lower(int segment, long expiresAtMs) {
    for (int node = segments + segment; node >= ROOT && expiresAtMs < get(node); node /= 2) {
      put(node, expiresAtMs);
    }
  }

  void set(int segment, long expiresAtMs) {
    long earliestMs = expiresAtMs;
    for (int node = segments + segment; node >= ROOT && earliestMs != get(node); node /= 2) {
      put(node, earliestMs);
      earliestMs = Math.min(earliestMs, get(node ^ 1));
    }
  }

  /** The first segment from {@code from} whose hint is due, or else the number of segments. */
  int nextDue(int from, long nowMs) {
    if (from == segments) {
      return segments;
    }
    int node = segments + from;
    while (get(node) > nowMs) {
      // Climb out of right children, and step to the subtree that starts where this one ends.
      while (node % 2 == 1) {
        node /= 2;
      }
      if (node < ROOT) {
        return segments;
      }
      node++;
    }
    while (node < segments) {
      node = get(2 * node) <= nowMs ? 2 * node : 2 * node + 1;
    }
    return node - segments;
  }

  void save(ImageWriter image) throws IOException {
    for (int at = nextDue(0, NEVER - 1); at < segments; at = nextDue(at + 1, NEVER - 1)) {
      image.putInt(at);
      image.putLong(get(segments + at));
    }
    image.putInt(END_OF_IMAGE);
  }

  void load(ImageReader image) throws IOException {
    while (true) {
      int segment = image.getInt("segment of a hint", END_OF_IMAGE, segments - 1);
      if (segment == END_OF_IMAGE) {
        return;
      }
      lower(segment, image.getLong());
    }
  }

  private long get(int node) {
    return NEVER - nodes.getLong(node * Long.BYTES);
  }

  private void put(int node, long expiresAtMs) {
    nodes.putLong(node * Long.BYTES, NEVER - expiresAtMs);
  }
}
