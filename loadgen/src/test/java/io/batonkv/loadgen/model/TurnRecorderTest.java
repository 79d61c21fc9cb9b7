package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.report.Latency;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.List;
import org.junit.jupiter.api.Test;

class TurnRecorderTest {
  private static final long MS = 1_000_000;

  private final TurnRecorder recorder = new TurnRecorder(new DriverShare(1, 2), 10);
  private final TurnObserver link = recorder.nextLink();

  @Test
  void theWindowIsTheOneThatHeldLongestAndNotALateProbe() {
    link.onWindow(0, 64);
    recorder.begin(MS);
    link.onWindow(9 * MS, 128);
    recorder.end(10 * MS);
    assertEquals(64, TurnRecorder.sum(List.of(recorder)).window());
  }

  @Test
  void onlyTheMeasuredTimeCounts() {
    link.onTouched(0);
    link.onTurn(9000, 0, 1, 5);
    recorder.begin(MS);
    link.onTouched(MS);
    link.onTurn(1000, MS + 5, MS + 8, 5);
    recorder.end(3 * MS);
    link.onTurn(9000, 3 * MS, 4 * MS, 5);
    assertEquals(
        new Turns(0, 1, new Latency(1, 1, 1, 1), 0.5, List.of(new Turns.Turn(5, 5, 8))),
        TurnRecorder.sum(List.of(recorder)));
  }
}
