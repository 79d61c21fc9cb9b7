package io.batonkv.server.log;

/** What a worker's log still has on the disk, for copies that catch up. The worker calls it. */
public interface LogArchive {
  /** The position of its oldest record. */
  long start();

  /** Says whether to keep, within bounds, the segments that a snapshot replaces. */
  void retain(boolean wanted);

  /** Runs the scan on another thread, and then wakes the worker. */
  void submit(LogScan scan);

  /** Runs the scan at once. It should cover only bytes that have just been written. */
  void run(LogScan scan);
}
