package io.batonkv.server.log;

import java.io.IOException;
import java.util.BitSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One read of a stretch of a log that is in use, for the ordered records of some shards. */
public final class LogScan {
  private static final Logger LOG = LoggerFactory.getLogger(LogScan.class);

  /** A scan ends with the record that takes it past so many bytes. */
  private static final int MAX_BYTES = 1 << 20;

  public enum State {
    PENDING,
    DONE,
    /** The log has been trimmed meanwhile, or cannot be read. */
    FAILED
  }

  private final long limit;
  private final BitSet shards;
  private final RecordQueue records = new RecordQueue();
  private final RecordView view = new RecordView();
  private long position;
  private long scannedBytes;

  /** It is written last, which publishes the rest to the worker. */
  private volatile State state = State.PENDING;

  /** Both positions are between frames. The set must not change while the scan is pending. */
  public LogScan(long from, long limit, BitSet shards) {
    position = from;
    this.limit = limit;
    this.shards = shards;
  }

  public State state() {
    return state;
  }

  /** Where it has stopped. */
  public long position() {
    return position;
  }

  /** What it has found, tagged with the shards. Records that were later cut are among them. */
  public RecordQueue records() {
    return records;
  }

  public void run(Disk disk, FileId journal) {
    try {
      while (hasMore()) {
        FileId segment = journal.withNumber(LogPosition.segment(position));
        try (FrameReader in =
            new FrameReader(disk, segment, LogFormat.EXTENSION, LogFormat.HEADERS, bytes -> {})) {
          scan(in, segment.number());
        }
      }
      state = State.DONE;
    } catch (IOException | OutOfMemoryError e) {
      LOG.debug("cannot read the log for a copy that catches up", e);
      state = State.FAILED;
    }
  }

  private boolean hasMore() {
    return position < limit && scannedBytes < MAX_BYTES;
  }

  private void scan(FrameReader in, int segment) throws IOException {
    in.seek(LogPosition.offset(position));
    while (hasMore() && LogPosition.segment(position) == segment) {
      if (!in.next()) {
        throw new DamagedFileException(in.path(), in.end(), "the record fails its checksum");
      }
      scannedBytes += in.end() - in.start();
      boolean last = in.buffer().get(in.bodyAt()) == LogFormat.CONTINUED;
      position = last ? LogPosition.startOf(segment + 1) : LogPosition.of(segment, in.end());
      LogRecord record = view.of(in.buffer(), in.bodyAt(), in.bodyBytes());
      int shard = record != null && record.isOrdered() ? record.shard() : -1;
      if (record != null && shard >= 0 && shards.get(shard)) {
        records.add(record, shard);
      }
    }
  }
}
