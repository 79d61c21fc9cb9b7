package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One of YCSB's scans: so many entries from a key on. With a verifier it also checks them. Keys
 * sort as their numbers do, so it must give each number in turn for as long as those surely exist.
 */
final class LoadRange {
  /** The bound above all of a load's keys. */
  static final byte[] END = "baton~:".getBytes(US_ASCII);

  final byte[] from = new byte[Keys.BYTES];
  final int limit;

  private final @Nullable Verifier verifier;

  /** The keys below this one must come. */
  private final long certainEnd;

  private long next;
  private int entries;
  private @Nullable String problem;

  LoadRange(Experiment experiment, long firstKey, int limit) {
    this.limit = limit;
    verifier = experiment.verifier;
    certainEnd = Math.min(firstKey + limit, experiment.keys.existing());
    next = firstKey;
    Keys.write(firstKey, ByteBuffer.wrap(from));
  }

  void onEntry(byte[] key, byte[] value) {
    if (verifier == null || problem != null) {
      return;
    }
    long number = Keys.numberOf(key);
    if (number < next || ++entries > limit) {
      problem =
          "the range from "
              + new String(from, US_ASCII)
              + " has a key out of place: "
              + Arrays.toString(key);
    } else if (number > next && next < certainEnd) {
      problem = missing();
    } else {
      problem = verifier.checkValue(number, ByteBuffer.wrap(value), 0, value.length);
    }
    next = number + 1;
  }

  /** What was wrong with the range, once it has ended, or null. */
  @Nullable String problem() {
    return verifier != null && problem == null && next < certainEnd ? missing() : problem;
  }

  private String missing() {
    return Verifier.missing(next) + " from a range";
  }
}
