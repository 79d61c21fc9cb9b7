package io.batonkv.server.engine;

/** Where a {@link Table} found a key, so that finding it again soon needs no search. Reusable. */
public final class Bookmark {
  static final long NOWHERE = 0;

  long headAddress = NOWHERE;
  int headLength;
  int segment;

  /** The place holds only while nothing in the segment has moved. */
  long moves;

  public void clear() {
    headAddress = NOWHERE;
  }
}
