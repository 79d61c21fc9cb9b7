package io.batonkv.server.region;

import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.transport.fabric.RegionMemory;
import java.security.SecureRandom;

/** A node's region. */
public final class Region {
  private static final int PAGE_BYTES = 4096;

  private final RegionMemory memory;
  private final RegionLayout layout;
  private volatile boolean dormant;
  private int readers;
  private long departures;

  public Region(RegionMemory memory, RegionLayout layout) {
    this.memory = memory;
    this.layout = layout;
  }

  /**
   * Allocates it, with a new nonce. Every worker must make its {@link RegionWriter} before it is
   * read.
   */
  public static Region allocate(long bytes) {
    return in(new RegionMemory(wholePages(bytes)));
  }

  /** As {@link #allocate}, in zeroed memory of {@link #wholePages}. */
  public static Region in(RegionMemory memory) {
    return new Region(memory, new RegionLayout(memory.size(), new SecureRandom().nextLong()));
  }

  public static long wholePages(long bytes) {
    return bytes - bytes % PAGE_BYTES;
  }

  public RegionMemory memory() {
    return memory;
  }

  public RegionLayout layout() {
    return layout;
  }

  /**
   * Spares the writers of a new region from caching what nobody could READ. Its buckets only count
   * keys until {@link #onReader}.
   */
  public void lieDormant() {
    dormant = true;
  }

  /** A client that can READ has connected. From any thread, as are the two below. */
  public synchronized void onReader() {
    readers++;
    dormant = false;
  }

  /** Returns a mark for {@link #lieDormantIfUnreadSince}. */
  public synchronized long onReaderGone() {
    readers--;
    return ++departures;
  }

  public synchronized void lieDormantIfUnreadSince(long mark) {
    dormant |= readers == 0 && departures == mark;
  }

  boolean isDormant() {
    return dormant;
  }
}
