package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** The worker's side of a log. One write to the file carries all the changes of one pass. */
public final class LogWriter implements Log {
  private static final long MARK_INTERVAL_NS = MILLISECONDS.toNanos(250);
  private static final byte[] CONTINUED = {LogFormat.CONTINUED};

  /** A segment outgrows its size while no next one can be made, but must fit a position. */
  private static final long MAX_OFFSET = 1L << 31;

  private final Loop loop;
  private final LongSupplier clockNs;
  private final LogSyncer syncer;
  private final DiskSpace space;
  private final Supplier<@Nullable LogSegment> spares;
  private final long segmentBytes;
  private final FrameWriter out;
  private final Timer markTimer = new Timer(this::mark);
  private final ByteBuffer mark = ByteBuffer.allocate(LogFormat.SYNCED_BYTES).order(LITTLE_ENDIAN);
  private final AtomicLong bytesWritten = new AtomicLong();
  private final CRC32C crc = new CRC32C();
  private LogSegment segment;
  private long end;
  private long lastChangeEnd;
  private long marked;
  private boolean batchHasChange;
  private @Nullable IOException batchFailure;

  /** Why the last write failed, unless a change has been written since. */
  private @Nullable String writeFailure;

  private long freeBytesAtFailure;

  /**
   * Goes on at the end of a segment that is synced.
   *
   * @param spares gives the next segment, if it has been made
   */
  public LogWriter(
      Loop loop,
      LogSegment last,
      LogSyncer syncer,
      DiskSpace space,
      Supplier<@Nullable LogSegment> spares,
      long segmentBytes) {
    this.loop = loop;
    this.syncer = syncer;
    this.space = space;
    this.spares = spares;
    this.segmentBytes = segmentBytes;
    clockNs = loop::nowNs;
    segment = last;
    end = syncer.synced();
    marked = end;
    out = new FrameWriter(this::write, last.id(), LogPosition.offset(end));
  }

  @Override
  public boolean hasRoomFor(int bytes) {
    return space.admits(batchBytes() + Frame.HEADER_BYTES + bytes, clockNs);
  }

  @Override
  public boolean isMakingRoom() {
    return space.isMakingRoom();
  }

  @Override
  public @Nullable String whyNoRoomFor(long bytes) {
    // A quota or a limit on a file's size fails writes to a disk that looks as if it had room.
    if (writeFailure != null && space.freeBytes() <= freeBytesAtFailure) {
      return space.explain(writeFailure);
    }
    return space.admits(bytes, clockNs) ? null : space.explainRefusal();
  }

  @Override
  public long room() {
    return space.headroom();
  }

  private boolean flush() {
    if (!writeBatch()) {
      return false;
    }
    if (LogPosition.offset(end) >= segmentBytes) {
      roll();
    }
    return true;
  }

  @Override
  public boolean write(ByteBuffer frames, int from, int to) {
    assert batchBytes() == 0;
    if (from == to) {
      return true;
    }
    long offset = LogPosition.offset(end);
    Frame.seal(frames, from, to, segment.id().salt(), offset, crc);
    batchHasChange = true;
    try {
      write(frames.limit(to).position(from), offset);
      out.moveTo(segment.id(), offset + to - from);
    } catch (IOException e) {
      batchFailure = e;
    } finally {
      frames.clear();
    }
    return flush();
  }

  @Override
  public long end() {
    return end;
  }

  @Override
  public long committed() {
    return syncer.mayCommitUnsynced() ? end : syncer.synced();
  }

  @Override
  public void sync() {
    syncer.request(end);
  }

  @Override
  public long durable() {
    return syncer.synced();
  }

  /** Since the start. Any thread may ask. */
  public long bytesWritten() {
    return bytesWritten.getOpaque();
  }

  /**
   * Makes the end of the log the start of a segment, if it can. Nothing may be waiting for a flush.
   */
  public boolean roll() {
    if (LogPosition.offset(end) == FileId.END) {
      return true;
    }
    LogSegment next = spares.get();
    if (next == null || next.id().number() != segment.id().number() + 1) {
      return false;
    }
    append(CONTINUED);
    if (!writeBatch()) {
      return false;
    }
    segment = next;
    out.moveTo(next.id(), FileId.END);
    end = LogPosition.startOf(next.id().number());
    syncer.onRolled(next, end);
    return true;
  }

  private long batchBytes() {
    return out.offset() - LogPosition.offset(end);
  }

  private void append(byte[] record) {
    try {
      if (batchFailure == null) {
        out.append(record, 0, record.length);
      }
    } catch (IOException e) {
      batchFailure = e;
    }
  }

  private void write(ByteBuffer from, long offset) throws IOException {
    if (offset > MAX_OFFSET) {
      throw new IOException("the next segment could not be made");
    }
    space.writeAtAnyCost(segment.file(), from, offset);
  }

  private boolean writeBatch() {
    boolean hasChange = batchHasChange;
    batchHasChange = false;
    try {
      if (batchFailure != null) {
        throw batchFailure;
      }
      out.flush();
    } catch (IOException e) {
      dropBatch(e);
      return false;
    }
    long bytes = batchBytes();
    if (bytes > 0) {
      end += bytes;
      bytesWritten.setOpaque(bytesWritten.getPlain() + bytes);
      space.spend(bytes);
      syncer.onWritten(end);
    }
    if (hasChange) {
      writeFailure = null;
      lastChangeEnd = end;
      scheduleMark();
    }
    return true;
  }

  private void dropBatch(IOException cause) {
    String name = segment.id().name(LogFormat.EXTENSION);
    writeFailure = name + " cannot grow (" + cause.getMessage() + ")";
    batchFailure = null;
    long offset = LogPosition.offset(end);
    out.moveTo(segment.id(), offset);
    try {
      if (segment.file().size() > offset) {
        segment.file().truncate(offset);
        // The one sync on a worker: these writes are about to be refused, and must never come back.
        syncer.sync(segment);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("cannot take a failed write back out of " + name, e);
    }
    space.measure();
    freeBytesAtFailure = space.freeBytes();
  }

  private void scheduleMark() {
    if (!markTimer.isScheduled()) {
      loop.schedule(markTimer, loop.nowNs() + MARK_INTERVAL_NS);
    }
  }

  /** Notes in the log how much of it is durable, until all of its changes are known to be. */
  private void mark() {
    long synced = syncer.synced();
    if (synced > marked) {
      marked = synced;
      append(mark.put(0, LogFormat.SYNCED).putLong(1, synced).array());
      // Otherwise it goes with those changes, whose owner must hear how the flush went.
      if (!batchHasChange) {
        writeBatch();
      }
    }
    if (marked < lastChangeEnd && syncer.syncsUnasked()) {
      scheduleMark();
    }
  }
}
