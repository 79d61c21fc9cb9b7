package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.SubstituteLogger;

class LogThrottleTest {
  private final Queue<SubstituteLoggingEvent> logged = new ArrayDeque<>();
  private final LogThrottle throttle =
      new LogThrottle(new SubstituteLogger("test", logged, false), 2);

  @Test
  void aFloodGivesItsFirstLinesAndTheNextIntervalCountsTheRest() {
    for (int second = 0; second < 13; second++) {
      throttle.warn(SECONDS.toNanos(second - 5), "at " + second);
    }

    assertEquals(List.of("at 0", "at 1", "at 10 (8 such lines were left out)", "at 11"), lines());
  }

  @Test
  void aPeersBracesStayText() {
    throttle.warn(0, "from {} and {}");

    assertEquals(List.of("from {} and {}"), lines());
  }

  private List<String> lines() {
    return logged.stream()
        .map(each -> MessageFormatter.basicArrayFormat(each.getMessage(), each.getArgumentArray()))
        .toList();
  }
}
