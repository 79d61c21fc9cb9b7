package io.batonkv.loadgen.check;

import static io.batonkv.loadgen.check.ObservedReply.NO;
import static io.batonkv.loadgen.check.ObservedReply.UNKNOWN;
import static io.batonkv.loadgen.check.ObservedReply.written;
import static io.batonkv.loadgen.check.ObservedRequest.GET;
import static io.batonkv.loadgen.check.Verdict.LINEARIZABLE;
import static io.batonkv.loadgen.check.Verdict.NOT_LINEARIZABLE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each history is sound until its last answer, which is wrong in one way and right in another. */
class PlantedHistoryTest {
  /** Written between 10 and 15, it expires between 1000 and 1025. */
  private static final ObservedRequest EXPIRING_PUT =
      new ObservedRequest(Kind.PUT, 7, 0, new TimeToLive(1000, 10));

  private static final ObservedReply EXPIRING_ENTRY = ObservedReply.found(7, 1, true);

  private final List<HistoryOperation> history =
      new ArrayList<>(List.of(HistoryOperation.newKey(0)));

  @Test
  void aStaleCompareAndSetMustLose() {
    add(10, new ObservedRequest(Kind.PUT, 7, 0), written(1));
    add(20, new ObservedRequest(Kind.PUT, 8, 0), written(2));
    assertOnlyRight(30, new ObservedRequest(Kind.COMPARE_AND_SET, 9, 1), NO, written(3));
  }

  @Test
  void aCompareAndSetOfAnExpiredEntryMustLose() {
    add(10, EXPIRING_PUT, written(1));
    assertOnlyRight(1026, new ObservedRequest(Kind.COMPARE_AND_SET, 9, 1), NO, written(2));
  }

  @Test
  void aVersionMustNotBeIssuedAgainAfterAnExpiry() {
    add(10, EXPIRING_PUT, written(1));
    assertOnlyRight(2000, new ObservedRequest(Kind.PUT_IF_ABSENT, 9, 0), written(2), written(1));
  }

  @Test
  void aKeyMustNotExpireEarly() {
    add(10, EXPIRING_PUT, written(1));
    assertOnlyRight(994, GET, EXPIRING_ENTRY, NO);
  }

  @Test
  void aKeyMustNotExpireLate() {
    add(10, EXPIRING_PUT, written(1));
    assertOnlyRight(1026, GET, NO, EXPIRING_ENTRY);
  }

  /** Either answer alone would be right, since both reads fall where the key may expire. */
  @Test
  void aKeyMustNotComeBackAfterItExpired() {
    add(10, EXPIRING_PUT, written(1));
    assertEquals(LINEARIZABLE, judgeWith(history, at(1015, GET, EXPIRING_ENTRY)));
    add(1000, GET, NO);
    assertOnlyRight(1015, GET, NO, EXPIRING_ENTRY);
  }

  @Test
  void anIncrementMustKeepTheExpiry() {
    add(10, EXPIRING_PUT, written(1));
    add(20, new ObservedRequest(Kind.INCREMENT, 1, 0), ObservedReply.sum(8));
    assertOnlyRight(30, GET, ObservedReply.found(8, 2, true), ObservedReply.found(8, 2, false));
    assertOnlyRight(1026, GET, NO, ObservedReply.found(8, 2, true));
  }

  @Test
  void anUnknownWriteMayExpireLateButNotEarly() {
    add(10, EXPIRING_PUT, UNKNOWN);
    add(20, GET, EXPIRING_ENTRY);
    assertOnlyRight(994, GET, EXPIRING_ENTRY, NO);
    assertEquals(LINEARIZABLE, judgeWith(history, at(5000, GET, EXPIRING_ENTRY)));
  }

  @Test
  void aTailKnowsWhenItsEntryExpires() {
    add(10, EXPIRING_PUT, written(1));
    for (int timeNs = 20; timeNs < 200; timeNs += 10) {
      add(timeNs, GET, EXPIRING_ENTRY);
    }
    List<HistoryOperation> tail = Excerpt.tail(history);
    assertEquals(NOT_LINEARIZABLE, judgeWith(tail, at(994, GET, NO)));
    assertEquals(NOT_LINEARIZABLE, judgeWith(tail, at(1026, GET, EXPIRING_ENTRY)));
    assertEquals(LINEARIZABLE, judgeWith(tail, at(1026, GET, NO)));
  }

  private void assertOnlyRight(
      long startNs, ObservedRequest request, ObservedReply right, ObservedReply wrong) {
    assertEquals(LINEARIZABLE, judgeWith(history, at(startNs, request, right)));
    assertEquals(NOT_LINEARIZABLE, judgeWith(history, at(startNs, request, wrong)));
  }

  private void add(long startNs, ObservedRequest request, ObservedReply answer) {
    history.add(at(startNs, request, answer));
  }

  private static Verdict judgeWith(List<HistoryOperation> earlier, HistoryOperation last) {
    List<HistoryOperation> all = new ArrayList<>(earlier);
    all.add(last);
    return LinearizabilitySearch.judge(all);
  }

  private static HistoryOperation at(long startNs, ObservedRequest request, ObservedReply answer) {
    return new HistoryOperation("c", request, answer, startNs, startNs + 5);
  }
}
