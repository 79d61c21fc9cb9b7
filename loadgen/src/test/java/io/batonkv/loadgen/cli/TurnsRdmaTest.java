package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.StringWriter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class TurnsRdmaTest {
  /**
   * One and a half full turns for each link. Each turn costs a few misses, and turns are short
   * until the node has measured its goodput, so a run with fewer operations shows only the start.
   */
  private static final int LEAST_OPS = 12_000;

  private static final int MOST_SECONDS = 128;

  @Test
  void turnsOnRealQueuePairsKeepPostsWithinASmallCache() {
    // A run is bounded by time, so a slow machine needs a longer one to do as many operations.
    String json = runFor(4);
    for (int seconds = 8; number("ops", json) < LEAST_OPS; seconds *= 2) {
      assertTrue(seconds <= MOST_SECONDS, "too few operations to judge by: " + json);
      json = runFor(seconds);
    }

    // Without turns, 64 links in rotation would miss nearly always.
    assertTrue(number("missRatio", json) < 0.1, json);
    assertTrue(number("turns", json) > 0, json);
  }

  private static String runFor(int seconds) {
    String run =
        "run --fabric rdma --workload b --verify --keys 500 --clients 64 --depth 1 --window 4"
            + " --max-wait 60s --replay-cache 8 --warmup %ds --duration %ds --json -"
                .formatted(seconds / 2, seconds);
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status = InProcess.loadgen(out, err, run.split(" ", -1));
    assertEquals(0, status, out.toString() + err);
    return out.toString();
  }

  private static double number(String field, String json) {
    Matcher found = Pattern.compile("\"" + field + "\": ([\\d.]+)").matcher(json);
    assertTrue(found.find(), json);
    return Double.parseDouble(found.group(1));
  }
}
