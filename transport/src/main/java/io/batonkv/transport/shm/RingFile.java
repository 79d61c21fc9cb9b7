package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * The layout of the file that the two ends of a link share.
 *
 * <pre>
 *  0            8      128     256     384     512     640    4 KiB     68 KiB      132 KiB
 *  | "BATNRING" | name | sleep | sleep | taken | taken | left | to node | to client |
 *                        client  node    client  node    client
 * </pre>
 *
 * <p>Each word has one writer, named below it, and a pair of cache lines to itself, since
 * processors fetch them in pairs. {@link Doorbell} explains the sleep words, and {@link Ring} the
 * rest.
 */
final class RingFile {
  static final int LEFT_AT = 640;

  /** A client's word that it will never touch the file again. No stray write is likely to be it. */
  static final long LEFT = 0x5446454C_4E544142L;

  private static final long MAGIC = 0x474E4952_4E544142L;
  static final int RINGS_AT = 4096;

  static final int BYTES = RINGS_AT + 2 * Ring.BYTES;

  /** Ordered access to the file's 64-bit words. */
  static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, LITTLE_ENDIAN);

  /** Where the things are that one end writes. */
  enum End {
    CLIENT(128, 384, RINGS_AT),
    NODE(256, 512, RINGS_AT + Ring.BYTES);

    final int sleepAt;
    final int takenAt;
    final int ringAt;

    End(int sleepAt, int takenAt, int ringAt) {
      this.sleepAt = sleepAt;
      this.takenAt = takenAt;
      this.ringAt = ringAt;
    }

    End other() {
      return this == CLIENT ? NODE : CLIENT;
    }
  }

  private RingFile() {}

  /** The file's first bytes. They name it, since a descriptor's number may be used again. */
  static ByteBuffer label(String name) {
    return ByteBuffer.allocate(Long.BYTES + name.length())
        .order(LITTLE_ENDIAN)
        .putLong(MAGIC)
        .put(name.getBytes(US_ASCII))
        .flip();
  }

  static boolean isLabelled(ByteBuffer file, String name) {
    ByteBuffer label = label(name);
    return file.slice(0, label.limit()).equals(label);
  }
}
