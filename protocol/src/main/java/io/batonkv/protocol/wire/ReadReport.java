package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;

/**
 * The value of a request for a lease: the one-sided GETs that the client has made since its last
 * report, which the node has not seen. The hashes are a sample of the keys that were found, and
 * come only if the node has asked for them.
 *
 * <pre>
 *  0      4        8
 *  | hits | misses | key hash ...
 * </pre>
 */
public final class ReadReport {
  public static final int MAX_SAMPLES = 1024;

  private static final int HEADER_BYTES = 8;

  private ReadReport() {}

  public static int bytes(int samples) {
    return HEADER_BYTES + samples * Long.BYTES;
  }

  /** Returns the offset at which the hashes go. */
  public static int putHeader(ByteBuffer to, int at, int hits, int misses) {
    to.putInt(at, hits).putInt(at + 4, misses);
    return at + HEADER_BYTES;
  }

  /** Whether the request has one. The methods below take only such a request. */
  public static boolean isIn(Request request) {
    return request.operation() == Operation.LEASE && request.valueLength() >= HEADER_BYTES;
  }

  public static long hits(Request lease) {
    return Integer.toUnsignedLong(lease.buffer().getInt(lease.valueOffset()));
  }

  public static long misses(Request lease) {
    return Integer.toUnsignedLong(lease.buffer().getInt(lease.valueOffset() + 4));
  }

  public static int samples(Request lease) {
    return (lease.valueLength() - HEADER_BYTES) / Long.BYTES;
  }

  public static long keyHash(Request lease, int sample) {
    return lease.buffer().getLong(lease.valueOffset() + bytes(sample));
  }
}
