package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.stats.TimeHistogram;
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

/**
 * The worker's side of a log. One write to the file carries all the changes of one pass.
 *
 * <p>A sync of a file that has grown must also write metadata, which takes two or three times as
 * long. So the log goes over bytes that were written before: an old segment's, or else zeros.
 */
public final class LogWriter implements Log {
  private static final long MARK_INTERVAL_NS = MILLISECONDS.toNanos(250);

  /** Zeros are written ahead for this many writes like the last, so a quiet log gets few. */
  private static final int WRITES_AHEAD = 64;

  /** The most that is written ahead, which delays a sync about as much as the metadata does. */
  private static final int MAX_AHEAD_BYTES = 256 << 10;

  /** One write in so many is timed. */
  private static final int TIMED_WRITES = 7;

  private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(MAX_AHEAD_BYTES);

  /** A segment outgrows its size while no next one can be made, but must fit a position. */
  private static final long MAX_OFFSET = 1L << 31;

  private final Loop loop;
  private final LongSupplier clockNs;
  private final LogSyncer syncer;
  private final DiskSpace space;
  private final Supplier<@Nullable LogSegment> spares;
  private final long segmentBytes;
  private final Timer markTimer = new Timer(this::mark);
  private final ByteBuffer zeros = ZEROS.duplicate();
  private final ByteBuffer ownFrame =
      ByteBuffer.allocate(Frame.HEADER_BYTES + LogFormat.SYNCED_BYTES).order(LITTLE_ENDIAN);
  private final AtomicLong bytesWritten = new AtomicLong();
  private final CRC32C crc = new CRC32C();
  private final TimeHistogram writeTimes = new TimeHistogram();
  private int untimedWrites;
  private LogSegment segment;
  private FrameGuard guard;
  private long fileBytes;
  private long end;
  private long lastChangeEnd;
  private long marked;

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
    guard = last.guard();
    fileBytes = last.initialBytes();
  }

  @Override
  public boolean hasRoomFor(int bytes) {
    return space.admits((long) Frame.HEADER_BYTES + bytes, clockNs);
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

  @Override
  public boolean write(ByteBuffer frames, int from, int to) {
    if (from == to) {
      return true;
    }
    if (!writeFrames(frames, from, to)) {
      return false;
    }
    writeFailure = null;
    lastChangeEnd = end;
    scheduleMark();
    if (LogPosition.offset(end) >= Math.max(segmentBytes, fileBytes)) {
      roll();
    }
    return true;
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

  public TimeHistogram writeTimes() {
    return writeTimes;
  }

  /** Makes the end of the log the start of a segment, if it can. */
  public boolean roll() {
    if (LogPosition.offset(end) == FileId.END) {
      return true;
    }
    LogSegment next = spares.get();
    if (next == null || next.id().number() != segment.id().number() + 1) {
      return false;
    }
    if (!writeOwn(LogFormat.CONTINUED, 1)) {
      return false;
    }
    segment = next;
    guard = next.guard();
    fileBytes = next.initialBytes();
    end = LogPosition.startOf(next.id().number());
    syncer.onRolled(next, end);
    return true;
  }

  private boolean writeOwn(byte kind, int bytes) {
    ownFrame.putInt(0, bytes).put(Frame.HEADER_BYTES, kind);
    return writeFrames(ownFrame, 0, Frame.HEADER_BYTES + bytes);
  }

  private boolean writeFrames(ByteBuffer frames, int from, int to) {
    long offset = LogPosition.offset(end);
    try {
      if (offset > MAX_OFFSET) {
        throw new IOException("the next segment could not be made");
      }
      guard.seal(frames, from, to, offset, crc);
      boolean timed = ++untimedWrites == TIMED_WRITES;
      long startNs = timed ? loop.nowNs() : 0;
      untimedWrites = timed ? 0 : untimedWrites;
      space.writeAtAnyCost(segment.file(), frames.position(from), offset);
      if (timed) {
        writeTimes.record(loop.nowNs() - startNs, TIMED_WRITES);
      }
    } catch (IOException e) {
      takeBack(offset, e);
      return false;
    } finally {
      frames.clear();
    }
    int bytes = to - from;
    if (offset + bytes > fileBytes) {
      growTo(offset + bytes);
      writeAhead(bytes);
    }
    end += bytes;
    bytesWritten.setOpaque(bytesWritten.getPlain() + bytes);
    syncer.onWritten(end);
    return true;
  }

  /** Zeros double the bytes that reach the disk, which pays only if they spare several syncs. */
  private void writeAhead(int lastBytes) {
    long wanted = Math.min((long) WRITES_AHEAD * lastBytes, MAX_AHEAD_BYTES);
    long bytes = Math.min(wanted, segmentBytes - fileBytes);
    if (syncer.syncsEveryWrite() && bytes >= 2L * lastBytes && space.canSpare(bytes)) {
      try {
        segment.file().write(zeros.clear().limit((int) bytes), fileBytes);
        growTo(fileBytes + bytes);
      } catch (IOException e) {
        // The log is sound without them. What failed may be the room, so the estimate is renewed.
        space.measure();
      }
    }
  }

  private void growTo(long bytes) {
    space.spend(bytes - fileBytes);
    fileBytes = bytes;
  }

  private void takeBack(long offset, IOException cause) {
    String name = segment.id().name(LogFormat.EXTENSION);
    writeFailure = name + " cannot grow (" + cause.getMessage() + ")";
    fileBytes = offset;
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
      ownFrame.putLong(Frame.HEADER_BYTES + 1, synced);
      writeOwn(LogFormat.SYNCED, LogFormat.SYNCED_BYTES);
    }
    if (marked < lastChangeEnd && syncer.syncsUnasked()) {
      scheduleMark();
    }
  }
}
