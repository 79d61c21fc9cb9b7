package io.batonkv.server.crash;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullStoreTest {
  private static final long LIMIT = 8 << 20;
  private static final String FLAGS = "--workers 2 --lease 10ms --snapshot-after 64k --max-data ";

  @Test
  void aFullStoreKeepsItsEntriesAndTakesWritesAgainWhenThereIsRoom(@TempDir Path scratch)
      throws Exception {
    try (KillableNode node = new KillableNode(scratch, "tcp")) {
      node.start(FLAGS + LIMIT).awaitReady();
      try (Stock stock = new Stock(node)) {
        fill(stock, LIMIT);
        stock.deleteDownTo(LIMIT / 2);
        stock.assertIntact();
        fill(stock, LIMIT);

        node.kill();
        node.start(FLAGS + LIMIT).awaitReady();
        stock.assertIntact();
        fill(stock, LIMIT);

        node.kill();
        node.start(FLAGS + 2 * LIMIT).awaitReady();
        stock.assertIntact();
        fill(stock, 2 * LIMIT);
        node.stop();
      }
    }
  }

  private static void fill(Stock stock, long limit) {
    stock.growUntilRefused(limit);
    assertTrue(stock.bytes() > limit - Stock.LARGEST_STEP_BYTES, "full at " + stock.bytes());
    stock.assertIntact();
  }
}
