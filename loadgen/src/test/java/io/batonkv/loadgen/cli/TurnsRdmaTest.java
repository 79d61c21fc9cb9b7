package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.StringWriter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class TurnsRdmaTest {
  @Test
  void turnsOnRealQueuePairsKeepPostsWithinASmallCache() {
    String run =
        "run --fabric rdma --workload b --verify --keys 500 --clients 64 --depth 1 --window 4"
            + " --max-wait 60s --replay-cache 8 --warmup 2s --duration 4s --json -";
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();

    int status = InProcess.loadgen(out, err, run.split(" ", -1));

    String json = out.toString();
    assertEquals(0, status, json + err);
    // Without turns, 64 links in rotation would miss nearly always.
    assertTrue(json.matches("(?s).*\"missRatio\": 0\\.0\\d.*"), json);
    assertFalse(json.contains("\"turns\": 0,"), json);
  }
}
