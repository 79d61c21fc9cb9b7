package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One operation at a time on a {@link LoadTarget}, and its answer. It can be started again from
 * within its listener. A key is copied at once; a value must stay as it is until the listener runs.
 */
public interface TargetCall {
  void get(int client, ByteBuffer key);

  void put(int client, ByteBuffer key, ByteBuffer value);

  /** Null if there is an answer, which the methods below then give. */
  @Nullable String error();

  boolean found();

  long version();

  /** Holds the value, only until the listener returns. */
  ByteBuffer valueBuffer();

  int valueOffset();

  int valueLength();
}
