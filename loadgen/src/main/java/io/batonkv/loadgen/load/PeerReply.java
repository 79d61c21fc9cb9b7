package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What a server answered. Reusable. */
final class PeerReply {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  @Nullable String error;
  boolean found;
  ByteBuffer buffer = EMPTY;
  int offset;
  int length;

  void value(ByteBuffer buffer, int offset, int length) {
    error = null;
    found = true;
    this.buffer = buffer;
    this.offset = offset;
    this.length = length;
  }

  void stored() {
    value(EMPTY, 0, 0);
  }

  void absent() {
    value(EMPTY, 0, 0);
    found = false;
  }

  void fail(String why) {
    absent();
    error = why;
  }
}
