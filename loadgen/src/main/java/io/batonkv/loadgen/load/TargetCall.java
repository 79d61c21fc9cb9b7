package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One operation at a time on a {@link LoadTarget}, and its answer. It can be started again from
 * within its listener. A key is copied at once; a value must stay as it is until the listener runs.
 */
abstract class TargetCall {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  /** Null if there is an answer, which the fields below then give. */
  @Nullable String error;

  boolean found;

  /** Zero from a store that has no versions. */
  long version;

  /** Holds the value, only until the listener returns. */
  ByteBuffer valueBuffer = EMPTY;

  int valueOffset;
  int valueLength;

  abstract void get(int client, ByteBuffer key);

  abstract void put(int client, ByteBuffer key, ByteBuffer value);

  /** Tries again after each conflict. A call is given the same {@code transfer} every time. */
  abstract void transfer(int client, Transfer transfer);

  /** Only Baton has ranges. */
  void range(int client, LoadRange range) {
    throw new UnsupportedOperationException("this store has no ranges");
  }

  final void setValue(ByteBuffer buffer, int offset, int length) {
    error = null;
    found = true;
    valueBuffer = buffer;
    valueOffset = offset;
    valueLength = length;
  }

  /** A PUT was done, or a GET found nothing. */
  final void setNoValue(boolean done) {
    setValue(EMPTY, 0, 0);
    found = done;
  }

  final void fail(String why) {
    setNoValue(false);
    error = why;
  }
}
