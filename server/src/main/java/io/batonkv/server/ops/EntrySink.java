package io.batonkv.server.ops;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Takes entries one at a time. */
@FunctionalInterface
public interface EntrySink {
  /**
   * Takes one entry. Each buffer holds its bytes from 0 to {@code limit()}, and is valid only
   * during the call. An {@code expiresAtMs} of zero means never.
   */
  void accept(ByteBuffer key, ByteBuffer value, long version, long expiresAtMs) throws IOException;
}
