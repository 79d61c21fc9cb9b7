package io.batonkv.transport.shm;

import static io.batonkv.transport.shm.RingFile.WORD;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/** Rings that are reached by loads and stores, as a client's are, and a node's if sealed. */
final class MappedRings implements RingMemory {
  private final ByteBuffer mapping;
  private final ByteBuffer claimed;

  MappedRings(ByteBuffer mapping) {
    this.mapping = mapping;
    claimed = mapping.duplicate().order(LITTLE_ENDIAN);
  }

  @Override
  public long load(int at) {
    return (long) WORD.getAcquire(mapping, at);
  }

  @Override
  public void store(int at, long word) {
    WORD.setRelease(mapping, at, word);
  }

  @Override
  public void copyOut(int at, ByteBuffer into, int length) {
    into.put(0, mapping, at, length);
  }

  @Override
  public ByteBuffer claim(int bodyAt, int length) {
    return claimed.limit(bodyAt + length).position(bodyAt);
  }

  @Override
  public void send(int headerAt, long header, int nextHeaderAt) {
    mapping.putLong(nextHeaderAt, 0);
    store(headerAt, header);
  }

  @Override
  public void storeClaimed() {
    // The caller has written it in place.
  }

  @Override
  public boolean isCostly() {
    return false;
  }
}
