package io.batonkv.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.wire.Limits;
import org.junit.jupiter.api.Test;

final class BackupFeedTest {
  @Test
  void aHoldOutlastsARoundButIsNeverOneThatANodeRefuses() {
    assertEquals(200, BackupFeed.holdMsFor(MILLISECONDS.toNanos(1)));
    assertEquals(750, BackupFeed.holdMsFor(MILLISECONDS.toNanos(250)));
    assertEquals(Limits.MAX_HOLD_MS, BackupFeed.holdMsFor(SECONDS.toNanos(9)));
  }
}
