package io.batonkv.transport.shm;

import java.nio.ByteBuffer;

/** One end's way to the bytes of a {@link RingFile}. Offsets are from the file's start. */
interface RingMemory {
  /**
   * Loads a word, before any later access. A system call need not copy a word in one step, so one
   * that changes meanwhile may come out as a mix of its old and new bytes.
   */
  long load(int at);

  /** Stores a word, after every earlier access. The peer may see its bytes change one by one. */
  void store(int at, long word);

  /** Copies to the start of the buffer. */
  void copyOut(int at, ByteBuffer into, int length);

  /** Where the caller puts a message's body, between the position and the limit. */
  ByteBuffer claim(int bodyAt, int length);

  /**
   * Sends the body that was claimed last: zeroes the header after it, and sets the one in front.
   * {@link Ring#READY} appears after all the rest.
   */
  void send(int headerAt, long header, int nextHeaderAt);

  /** Stores the body that was claimed last, with no header. */
  void storeClaimed();

  /** Whether even a look at an empty ring is a system call. */
  boolean isCostly();
}
