package io.batonkv.server.engine;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.SecureRandom;

/** A node's region. */
public final class Region {
  public static final int DEFAULT_BUCKET_PERCENT = 50;

  private static final int PAGE_BYTES = 4096;

  /**
   * How a region is used. Clients need not be told.
   *
   * @param inlineBytes the largest slot that holds an entry whole
   */
  public record Shape(int bucketPercent, int inlineBytes) {}

  private final RegionMemory memory;
  private final RegionLayout layout;
  private final int inlineBytes;
  private volatile boolean dormant;
  private int readers;
  private long departures;

  /**
   * In zeroed memory of {@link #wholePages}. Every worker must make its {@link RegionWriter} before
   * it is read.
   */
  public Region(RegionMemory memory, Shape shape, long nonce) {
    this.memory = memory;
    try {
      memory.growTo(memory.limit());
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    long doubled = memory.size() * shape.bucketPercent() / 50;
    layout =
        new RegionLayout(
            Math.max(RegionLayout.MIN_BYTES, Math.min(doubled, RegionLayout.MAX_BYTES)), nonce);
    inlineBytes = shape.inlineBytes();
  }

  /** With a new nonce. */
  public static Region in(RegionMemory memory, Shape shape) {
    return new Region(memory, shape, new SecureRandom().nextLong());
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
  synchronized void onReader() {
    readers++;
    dormant = false;
  }

  /** Returns a mark for {@link #lieDormantIfUnreadSince}. */
  synchronized long onReaderGone() {
    readers--;
    return ++departures;
  }

  synchronized void lieDormantIfUnreadSince(long mark) {
    dormant |= readers == 0 && departures == mark;
  }

  int inlineBytes() {
    return inlineBytes;
  }

  boolean isDormant() {
    return dormant;
  }
}
