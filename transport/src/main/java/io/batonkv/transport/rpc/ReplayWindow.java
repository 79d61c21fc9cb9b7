package io.batonkv.transport.rpc;

/** Lets each sequence number through once. One that is 64 or more behind the highest is refused. */
final class ReplayWindow {
  private long highest;

  /** Bit n stands for {@code highest - n}. No datagram has the number 0. */
  private long seen = 1;

  long highest() {
    return highest;
  }

  boolean accept(long sequence) {
    if (sequence > highest) {
      long ahead = sequence - highest;
      seen = ahead < Long.SIZE ? seen << ahead | 1 : 1;
      highest = sequence;
      return true;
    }
    long behind = highest - sequence;
    if (behind >= Long.SIZE || (seen >>> behind & 1) != 0) {
      return false;
    }
    seen |= 1L << behind;
    return true;
  }
}
