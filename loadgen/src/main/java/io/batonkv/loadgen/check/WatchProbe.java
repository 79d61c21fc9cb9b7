package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.loadgen.check.LedgerJudge.Tally;
import java.time.Duration;
import java.util.SplittableRandom;

/**
 * Watches every ledger from before its first write. Now and then it closes its client, and has a
 * new one go on from the cursor.
 */
final class WatchProbe implements AutoCloseable {
  private static final byte[] PREFIX = LedgerKey.PREFIX.getBytes(US_ASCII);
  private static final int MEAN_CHANGES_BETWEEN_CLIENTS = 1000;

  private final BatonClient.Builder builder;
  private final Duration pollTime;
  private final LedgerJudge judge;
  private final SplittableRandom random;
  private volatile BatonClient client;
  private Watch watch;

  WatchProbe(
      BatonClient.Builder builder, Duration pollTime, LedgerJudge judge, SplittableRandom random) {
    this.builder = builder;
    this.pollTime = pollTime;
    this.judge = judge;
    this.random = random;
    client = builder.connect();
    watch = client.watch(PREFIX);
  }

  void poll() {
    try {
      Change change = watch.poll(pollTime);
      if (change == null) {
        return;
      }
      judge.addChange(
          new LedgerAccess(
              LedgerKey.parse(change.key()), LedgerValue.parse(change.value()), change.version()));
      if (random.nextInt(MEAN_CHANGES_BETWEEN_CLIENTS) == 0) {
        handOver();
      }
    } catch (UnavailableException e) {
      // The watch is still where it was, and the next poll tries again.
    }
  }

  @Override
  public void close() {
    client.close();
  }

  private void handOver() {
    BatonClient spare = builder.connect();
    try {
      Watch resumed = spare.watch(PREFIX, watch.cursor());
      watch.close();
      watch = resumed;
      BatonClient old = client;
      client = spare;
      spare = old;
      judge.count(Tally.WATCHES_RESUMED);
    } finally {
      spare.close();
    }
  }
}
