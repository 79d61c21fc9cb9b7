package io.batonkv.server.store;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.ScanPage;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Answers one page of a scan. A position is a worker and a segment of its table, and within a
 * segment keys go in order. No write moves a key in that order, so none is missed or comes twice.
 * Another start of the node may have another order, so a client takes no position there.
 */
public final class Scanner {
  private static final int PAGE_BYTES = 256 << 10;

  /** Bounds how long a page keeps the worker from its other requests. */
  private static final int ENTRIES_PER_PAGE = 4096;

  private final Pipeline pipeline;
  private final Table table;
  private final long nextWorkersPosition;

  @SuppressWarnings("UnusedVariable")
  Scanner(Table table, Pipeline pipeline, Authority authority, int worker, int workers) {
    this.table = table;
    this.pipeline = pipeline;
    nextWorkersPosition = worker + 1 < workers ? positionOf(worker + 1, 0) : ScanPage.END;
  }

  /** The worker that a position names, which the caller must check. */
  public static int workerOf(long position) {
    return (int) (position >> Integer.SIZE);
  }

  void scan(Request request, ReplyTarget target) {
    byte[] prefix = copy(request.buffer(), request.keyOffset(), request.keyLength());
    byte[] after = copy(request.buffer(), request.valueOffset(), request.valueLength());
    long segment = Integer.toUnsignedLong((int) request.argument());
    long end = Math.min(table.segments(), segment + segmentsPerPage());
    boolean withExpiry = request.wantsExpiry();
    List<byte[]> page = new ArrayList<>();
    int bytes = 0;
    for (; segment < end; segment++) {
      for (byte[] key : table.keys((int) segment, prefix, after)) {
        if (selectIfLive(key)) {
          int entryBytes =
              ScanPage.entryBytes(key, table.valueLength())
                  + (withExpiry ? ScanPage.EXPIRY_BYTES : 0);
          if (bytes > 0 && bytes + entryBytes > PAGE_BYTES) {
            reply(
                target,
                positionOf(workerOf(request.argument()), segment),
                after,
                page,
                bytes,
                withExpiry);
            return;
          }
          page.add(key);
          bytes += entryBytes;
        }
        after = key;
      }
      after = new byte[0];
    }
    long next =
        segment < table.segments()
            ? positionOf(workerOf(request.argument()), segment)
            : nextWorkersPosition;
    reply(target, next, after, page, bytes, withExpiry);
  }

  private boolean selectIfLive(byte[] key) {
    ByteBuffer bytes = ByteBuffer.wrap(key).order(LITTLE_ENDIAN);
    return table.find(bytes, 0, key.length)
        && !pipeline.hasLapsed(new Item().key(bytes, 0, key.length));
  }

  private long segmentsPerPage() {
    return Math.max(1, (long) ENTRIES_PER_PAGE * table.segments() / (table.size() + 1));
  }

  private void reply(
      ReplyTarget target,
      long next,
      byte[] lastKey,
      List<byte[]> page,
      int bytes,
      boolean withExpiry) {
    int at = target.reply(Status.OK, next, ScanPage.headerBytes(lastKey) + bytes);
    ByteBuffer out = target.buffer();
    at = ScanPage.putHeader(out, at, lastKey);
    for (byte[] key : page) {
      // Not tested for expiry again: an entry that expired just now has already been counted in.
      table.find(ByteBuffer.wrap(key), 0, key.length);
      at = ScanPage.putEntry(out, at, key, table.valueLength(), table.version());
      table.copyValue(out, at);
      at += table.valueLength();
      if (withExpiry) {
        at = ScanPage.putExpiry(out, at, table.expiresAtMs());
      }
    }
  }

  private static long positionOf(int worker, long segment) {
    return (long) worker << Integer.SIZE | segment;
  }

  private static byte[] copy(ByteBuffer buffer, int offset, int length) {
    byte[] bytes = new byte[length];
    buffer.get(offset, bytes);
    return bytes;
  }
}
