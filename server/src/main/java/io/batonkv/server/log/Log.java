package io.batonkv.server.log;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Where a worker's changes go before they take effect. */
public interface Log {
  /** For a node that keeps nothing: every change is committed at once. */
  Log NONE =
      new Log() {
        @Override
        public boolean hasRoomFor(int bytes) {
          return true;
        }

        @Override
        public boolean isMakingRoom() {
          return false;
        }

        @Override
        public @Nullable String whyNoRoomFor(long bytes) {
          return null;
        }

        @Override
        public long room() {
          return Long.MAX_VALUE;
        }

        @Override
        public boolean write(ByteBuffer frames, int from, int to) {
          return true;
        }

        @Override
        public void sync() {}

        @Override
        public long durable() {
          return 0;
        }

        @Override
        public long end() {
          return 0;
        }

        @Override
        public long committed() {
          return 0;
        }
      };

  /** Whether a new value should be admitted. Deletes do not ask. */
  boolean hasRoomFor(int bytes);

  /** Whether there will soon be more room, with nobody's help. */
  boolean isMakingRoom();

  /** For an operator, with the numbers and the cure. Null if there is room. */
  @Nullable String whyNoRoomFor(long bytes);

  /** About what new values may take. */
  long room();

  /**
   * Writes a range of whole {@link Frame}s, or returns false and writes none of them. The caller
   * has set each one's length and body. The log fills in the rest of each header, in place, and
   * uses the position and limit of the buffer, which is little-endian.
   */
  boolean write(ByteBuffer frames, int from, int to);

  /** The {@link LogPosition} after the last write. */
  long end();

  /** The position up to which changes may take effect and be acknowledged. */
  long committed();

  /** Asks for what has been flushed to be synced soon, whatever the mode. */
  void sync();

  /** The position up to which it is synced. */
  long durable();
}
