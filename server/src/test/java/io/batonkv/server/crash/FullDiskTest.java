package io.batonkv.server.crash;

import static io.batonkv.server.crash.SmallDisk.BYTES;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The defaults of {@code --max-data} and {@code --snapshot-after} both exceed this disk. */
class FullDiskTest {
  private static final String FLAGS = "--workers 2 --lease 10ms";

  /** Fits twice, as a snapshot needs, beside the node's reserve. */
  private static final long MODEST_BYTES = BYTES / 8;

  private SmallDisk disk;
  private KillableNode node;
  private Stock stock;

  @BeforeEach
  void start(@TempDir Path scratch) throws Exception {
    disk = new SmallDisk(scratch);
    node = disk.node();
    node.start(FLAGS).awaitReady();
    stock = new Stock(node);
  }

  @AfterEach
  void end() throws Exception {
    for (AutoCloseable started : new AutoCloseable[] {stock, node, disk}) {
      if (started != null) {
        started.close();
      }
    }
  }

  @Test
  void aDiskThatTheNodeFillsLosesNothingAndDeletesMakeRoom() throws Exception {
    stock.growTo(MODEST_BYTES);
    stock.growUntilRefused(BYTES);
    stock.assertIntact();
    restartBothWays();

    stock.deleteDownTo(MODEST_BYTES / 2);
    stock.growTo(MODEST_BYTES);
    stock.assertIntact();
    node.stop();
  }

  @Test
  void aDiskThatAnotherFillsLosesNothingAndWritesReturnWithTheRoom() throws Exception {
    stock.growTo(MODEST_BYTES);
    disk.fill();
    stock.growUntilRefused(BYTES);
    stock.assertIntact();
    stock.deleteDownTo(stock.bytes() * 9 / 10);
    // What the node has given up is taken too.
    disk.fill();
    restartBothWays();

    disk.removeFiller();
    stock.overwrite(MODEST_BYTES);
    node.kill();
    node.start(FLAGS).awaitReady();
    stock.assertIntact();
  }

  @Test
  @Tag("soak")
  void overwritesGoOnForManyTimesTheDisksSize() throws Exception {
    stock.growTo(MODEST_BYTES);
    stock.overwrite(10L * BYTES);
    stock.assertIntact();
    node.stop();
  }

  private void restartBothWays() throws Exception {
    node.kill();
    node.start(FLAGS).awaitReady();
    stock.assertIntact();
    node.stop();
    node.start(FLAGS).awaitReady();
    stock.assertIntact();
  }
}
