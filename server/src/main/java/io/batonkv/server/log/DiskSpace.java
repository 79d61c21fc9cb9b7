package io.batonkv.server.log;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a node from filling its disk to where it could not get out again. Only a snapshot frees log
 * space, so new values are admitted only while one would still fit. Against others filling the disk
 * there is the reserve, a file that is given up so that deletes can be logged. Thread-safe.
 */
public final class DiskSpace {
  public static final String RESERVE = "baton.reserve";

  private static final Logger LOG = LoggerFactory.getLogger(DiskSpace.class);
  private static final long MIN_RESERVE_BYTES = 4 << 10;
  private static final long MAX_RESERVE_BYTES = 8 << 20;
  private static final int RESERVE_DIVISOR = 32;
  private static final int SPARE_DIVISOR = 32;

  /** How often a refusal may look at the disk again. */
  private static final long RECHECK_NS = MILLISECONDS.toNanos(1);

  /** A write that found no room, and that new values depend on. */
  public interface Debt {
    void pay() throws IOException;
  }

  private final Disk disk;
  private final LongSupplier liveBytes;
  private final long reserveBytes;
  private final AtomicLong freeBytes = new AtomicLong();
  private final AtomicLong draftBytes = new AtomicLong();
  private final AtomicBoolean hasReserve = new AtomicBoolean();
  private final AtomicLong refusals = new AtomicLong();
  private final Backoff reserveBackoff = new Backoff();
  private final List<BooleanSupplier> trimmers = new CopyOnWriteArrayList<>();
  private volatile @Nullable Debt debt;
  private volatile String debtFailure = "";
  private volatile long freeBytesAtDebtFailure;
  private volatile long recheckAtNs = Long.MIN_VALUE;

  /** {@code liveBytes} is at least what the entries take in a snapshot. */
  public DiskSpace(Disk disk, LongSupplier liveBytes) throws IOException {
    this.disk = disk;
    this.liveBytes = liveBytes;
    long share = disk.totalBytes() / RESERVE_DIVISOR;
    reserveBytes = Math.max(MIN_RESERVE_BYTES, Math.min(MAX_RESERVE_BYTES, share));
    hasReserve.set(disk.names().contains(RESERVE));
    measure();
  }

  public long freeBytes() {
    return freeBytes.get();
  }

  /** What new values may take. The reserve's size is kept free beside the reserve, as a margin. */
  public long headroom() {
    long kept = (hasReserve.get() ? 1 : 2) * reserveBytes;
    return freeBytes.get() + draftBytes.get() - liveBytes.getAsLong() - kept;
  }

  public boolean admits(long bytes, LongSupplier clockNs) {
    if (bytes > headroom() && clockNs.getAsLong() >= recheckAtNs) {
      recheckAtNs = clockNs.getAsLong() + RECHECK_NS;
      measure();
    }
    if (bytes > headroom()) {
      refusals.incrementAndGet();
      return false;
    }
    return debt == null;
  }

  /** Whether a log may take room that only makes it faster. */
  public boolean canSpare(long bytes) {
    return debt == null && bytes <= headroom() / SPARE_DIVISOR;
  }

  /** Adds a journal, which says from any thread whether a snapshot can soon free its log's room. */
  public void addTrimmer(BooleanSupplier canTrim) {
    trimmers.add(canTrim);
  }

  /** Whether what {@link #admits} has just refused may soon be admitted. */
  public boolean isMakingRoom() {
    for (int i = 0; i < trimmers.size(); i++) {
      if (trimmers.get(i).getAsBoolean()) {
        return true;
      }
    }
    return debt != null && freeBytes() > freeBytesAtDebtFailure;
  }

  /** Why {@link #admits} has just said no. */
  public String explainRefusal() {
    return explain(
        debt != null
            ? debtFailure
            : String.format(
                Locale.ROOT,
                "the disk is full, as a snapshot of the data and the reserve need %,d bytes",
                freeBytes() - headroom()));
  }

  /** Adds the numbers and the cure to the reason for a refusal. */
  public String explain(String reason) {
    return String.format(
        Locale.ROOT,
        "%s; %s has %,d bytes free; make room on that disk, or delete keys",
        reason,
        disk.path(""),
        freeBytes());
  }

  /** How often {@link #admits} has said no for want of room. */
  public long refusals() {
    return refusals.get();
  }

  /** Refuses new values until a call of {@link #payDebt} has succeeded. */
  public void admitNothingBefore(Debt debt, IOException failure) {
    debtFailure = String.valueOf(failure.getMessage());
    freeBytesAtDebtFailure = freeBytes();
    this.debt = debt;
  }

  /** It may take milliseconds. */
  public synchronized void payDebt() {
    Debt owed = debt;
    if (owed == null) {
      return;
    }
    try {
      owed.pay();
      debt = null;
    } catch (IOException e) {
      freeBytesAtDebtFailure = freeBytes();
      LOG.debug("cannot admit new values yet", e);
    }
  }

  /** Counts a write, so that the estimate holds between measurements. */
  public void spend(long bytes) {
    freeBytes.addAndGet(-bytes);
  }

  /** Counts what an unfinished snapshot has taken of the room that was kept for it. */
  public void addDraft(long bytes) {
    draftBytes.addAndGet(bytes);
    spend(bytes);
  }

  public void measure() {
    try {
      freeBytes.set(disk.freeBytes());
    } catch (IOException e) {
      LOG.debug("cannot measure the disk, so the estimate stands", e);
    }
  }

  /** Writes, and if that fails, gives up the reserve and tries once more. */
  public void writeAtAnyCost(Disk.File file, ByteBuffer from, long offset) throws IOException {
    int start = from.position();
    try {
      file.write(from, offset);
    } catch (IOException e) {
      giveUpReserve(e);
      file.write(from.position(start), offset);
    }
  }

  /** Makes the reserve if there is none, and there is room. It may take milliseconds. */
  public synchronized void restoreReserve(long nowNs) {
    if (hasReserve.get() || headroom() < 0 || reserveBackoff.remainingNs(nowNs) > 0) {
      return;
    }
    // Random, so that a file system which compresses must still find the room.
    SplittableRandom random = new SplittableRandom(reserveBytes);
    byte[] piece = new byte[(int) Math.min(reserveBytes, 256 << 10)];
    try (AtomicFile draft = new AtomicFile(disk, RESERVE)) {
      for (long offset = 0; offset < reserveBytes; offset += piece.length) {
        random.nextBytes(piece);
        draft.file().write(ByteBuffer.wrap(piece), offset);
      }
      draft.publish();
      spend(reserveBytes);
      hasReserve.set(true);
      reserveBackoff.succeeded();
    } catch (IOException e) {
      reserveBackoff.failed(nowNs);
      LOG.debug("cannot make the reserve yet", e);
    }
  }

  /** Frees the reserve's room for a write that has just failed. */
  public void giveUpReserve(IOException cause) throws IOException {
    if (hasReserve.get()) {
      disk.delete(RESERVE);
      if (hasReserve.getAndSet(false)) {
        LOG.warn("gave up {} to go on writing: {}", disk.path(RESERVE), cause.getMessage());
      }
    }
    measure();
  }
}
