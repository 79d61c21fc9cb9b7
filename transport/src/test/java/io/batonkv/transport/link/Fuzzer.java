package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Spoils sound messages a little, since wholly random bytes seldom pass a parser's first check. */
public final class Fuzzer {
  /** Well short of the largest frame, which a spoilt length might ask for. */
  public static final long MAX_ALLOCATED_BYTES = 12 << 20;

  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final long[] EDGES = {
    0,
    1,
    -1,
    1024,
    1025,
    Short.MAX_VALUE,
    16 << 20,
    Integer.MAX_VALUE,
    Integer.MIN_VALUE,
    1L << 62,
    Long.MAX_VALUE,
    Long.MIN_VALUE
  };

  /** One seed's work. */
  public interface Round {
    void run(SplittableRandom random) throws Exception;
  }

  private Fuzzer() {}

  /** Fails, naming the seed, if a round throws or allocates anything like the largest frame. */
  public static void run(int seeds, Round round) {
    for (int seed = 0; seed < seeds; seed++) {
      long before = allocatedBytes();
      try {
        round.run(new SplittableRandom(seed));
      } catch (Exception | AssertionError e) {
        throw new AssertionError("seed " + seed + ": " + e, e);
      }
      long bytes = allocatedBytes() - before;
      // The first round also loads classes.
      assertTrue(
          seed == 0 || bytes < MAX_ALLOCATED_BYTES,
          "seed " + seed + " allocated " + bytes + " bytes");
    }
  }

  /** All that this thread has ever taken from the heap. */
  public static long allocatedBytes() {
    return THREADS.getCurrentThreadAllocatedBytes();
  }

  public static <T> T pick(T[] choices, SplittableRandom random) {
    return choices[random.nextInt(choices.length)];
  }

  public static ByteBuffer buffer(int bytes) {
    return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }

  /** All of them, whatever its position and limit. */
  public static byte[] bytesOf(ByteBuffer buffer) {
    return Rig.copy(buffer.duplicate().clear(), 0, buffer.capacity());
  }

  /** As for an array, of the buffer's bytes from 0 to its limit. */
  public static byte[] spoil(ByteBuffer sound, SplittableRandom random) {
    return spoil(Rig.copy(sound, 0, sound.limit()), random);
  }

  /** A copy with up to two changes: to its length, to a byte, or of a number to an extreme. */
  public static byte[] spoil(byte[] sound, SplittableRandom random) {
    byte[] bytes = sound.clone();
    for (int changes = random.nextInt(3); changes > 0; changes--) {
      int kind = random.nextInt(4);
      if (kind == 0 || bytes.length == 0) {
        bytes = Arrays.copyOf(bytes, random.nextInt(bytes.length + 9));
      } else if (kind == 1) {
        bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(random.nextBoolean() ? 9 : 256);
      } else {
        byte[] edge = buffer(Long.BYTES).putLong(EDGES[random.nextInt(EDGES.length)]).array();
        int at = random.nextInt(bytes.length);
        System.arraycopy(edge, 0, bytes, at, Math.min(2 << random.nextInt(3), bytes.length - at));
      }
    }
    return bytes;
  }
}
