package io.batonkv.loadgen.check;

import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.client.UnavailableException;
import io.batonkv.loadgen.check.LedgerJudge.Tally;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads ranges of the ledgers' keys. A range is not one instant, so each key that it covers counts
 * as a read of its own, which lasted as long as the range: of the entry that came, or of none.
 */
record RangeProbe(RecordingClient reader, LedgerJudge judge, SplittableRandom random) {
  /** One range in four reaches this far back, over ledgers that are closed. */
  private static final int MAX_LEDGERS = 40;

  void read() {
    long startNs = judge.beginSurvey();
    try {
      int latest = judge.latest();
      int first = Math.max(0, latest - random.nextInt(random.nextInt(4) == 0 ? MAX_LEDGERS : 2));
      List<LedgerKey> keys =
          IntStream.rangeClosed(first, latest)
              .mapToObj(LedgerKey::allOf)
              .flatMap(List::stream)
              .toList();
      int from = random.nextInt(LedgerKey.COUNT / 2);
      int to = keys.size() - 1 - random.nextInt(LedgerKey.COUNT / 2);
      read(keys.subList(from, to), keys.get(to), startNs);
      judge.count(Tally.RANGES);
    } catch (UnavailableException e) {
      judge.count(Tally.FAILED);
    } finally {
      judge.endSurvey(startNs);
    }
  }

  private void read(List<LedgerKey> keys, LedgerKey end, long startNs) {
    boolean reverse = random.nextBoolean();
    int limit = random.nextBoolean() ? Integer.MAX_VALUE : 1 + random.nextInt(keys.size());
    List<LedgerAccess> found = new ArrayList<>();
    KeyRange range = KeyRange.of(keys.get(0).bytes(), end.bytes()).limit(limit);
    for (Entry entry : reader.client().range(reverse ? range.reversed() : range)) {
      found.add(LedgerAccess.of(LedgerKey.parse(entry.key()), entry));
    }
    long endNs = reader.checkLog().nowNs();
    List<LedgerKey> due = new ArrayList<>(keys);
    if (reverse) {
      Collections.reverse(due);
    }
    List<LedgerAccess> reads = readsOf(due, found, limit);
    if (reads == null) {
      reader
          .checkLog()
          .fail(
              "A range is wrong. From "
                  + keys.get(0)
                  + " to "
                  + end
                  + (reverse ? ", in reverse" : "")
                  + ", with a limit of "
                  + limit
                  + ", it gave "
                  + found.stream().map(LedgerAccess::key).toList());
      return;
    }
    for (LedgerAccess read : reads) {
      judge.addReads(
          new LedgerCall(
              reader.name(), "range", Outcome.YES, startNs, endNs, List.of(read), List.of()));
    }
  }

  /**
   * Adds to what was found the keys that were passed over. Returns null if the entries are out of
   * order, out of the range or over the limit.
   */
  static @Nullable List<LedgerAccess> readsOf(
      List<LedgerKey> due, List<LedgerAccess> found, int limit) {
    List<LedgerAccess> reads = new ArrayList<>();
    int matched = 0;
    for (int i = 0; i < due.size() && matched < limit; i++) {
      boolean came = matched < found.size() && found.get(matched).key().equals(due.get(i));
      reads.add(came ? found.get(matched++) : LedgerAccess.of(due.get(i), null));
    }
    return matched == found.size() ? reads : null;
  }
}
