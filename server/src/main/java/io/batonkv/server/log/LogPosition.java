package io.batonkv.server.log;

/** A place in a log as one number, which grows along the log: a segment, and an offset in it. */
public final class LogPosition {
  private LogPosition() {}

  public static long of(int segment, long offset) {
    return (long) segment << Integer.SIZE | offset;
  }

  public static long startOf(int segment) {
    return of(segment, FileId.END);
  }

  public static int segment(long position) {
    return (int) (position >>> Integer.SIZE);
  }

  public static long offset(long position) {
    return Integer.toUnsignedLong((int) position);
  }
}
