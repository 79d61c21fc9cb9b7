package io.batonkv.server.log;

import java.util.List;

/**
 * Log format 2: a {@link FileId}, then frames whose first byte is one of these kinds. Behind the
 * last frame there may be zeros that were written ahead, or the frames of an older segment. Format
 * 1 differs only in its {@link FrameGuard}.
 */
public final class LogFormat {
  public static final String EXTENSION = "log";

  public static final FileHeader HEADER = new FileHeader("BATONLOG", 2);

  /** Those that can be read, the newest first. */
  public static final List<FileHeader> HEADERS = List.of(HEADER, new FileHeader("BATONLOG", 1));

  // Both are a KeyChange.
  static final byte PUT = 1;
  static final byte DELETE = 2;

  /** Followed by a position: the log was durable up to there, so a fault before it is damage. */
  public static final byte SYNCED = 3;

  public static final int SYNCED_BYTES = 1 + Long.BYTES;

  /** Alone, and last in its segment. The next segment existed, durably, before it was written. */
  public static final byte CONTINUED = 4;

  /** This and the codes after it are the kinds of {@link ShardNote}. */
  static final byte FIRST_NOTE = 5;

  /** A {@link KeyChange} too. */
  static final byte TOUCH = 32;

  /** A {@link HistoryRecord}. */
  static final byte HISTORY = 33;

  /** This and the codes after it are the kinds of {@link TransactionRecord}. */
  static final byte FIRST_TRANSACTION = 40;

  private LogFormat() {}
}
