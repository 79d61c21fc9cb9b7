package io.batonkv.server.log;

/** When a write is acknowledged. In every mode it is in the log's file by then. */
public enum Fsync {
  /** After it is synced. */
  ALWAYS,
  /** At once, unless the syncs have fallen behind. */
  EVERYSEC,
  /** At once. The log is synced only as far as a snapshot or a finished segment needs. */
  NEVER
}
