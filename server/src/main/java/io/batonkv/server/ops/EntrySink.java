package io.batonkv.server.ops;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Takes a backup's records one at a time. */
@FunctionalInterface
public interface EntrySink {
  /** In the order of their codes. The last three are changes, which follow all entries. */
  enum Kind {
    /** A key as a scan found it. */
    ENTRY,
    PUT,
    DELETE,

    /** A new expiry, for the value that the key has. */
    TOUCH
  }

  /**
   * Each buffer holds its bytes from 0 to {@code limit()}, and is valid only during the call. An
   * {@code expiresAtMs} of zero means never.
   */
  void accept(Kind kind, ByteBuffer key, ByteBuffer value, long version, long expiresAtMs)
      throws IOException;
}
