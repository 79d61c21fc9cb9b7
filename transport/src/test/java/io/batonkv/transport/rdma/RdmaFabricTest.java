package io.batonkv.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.DatagramContract;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.Slice;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaFabricTest extends DatagramContract {
  @Override
  protected FabricListener listen(RegionMemory region) throws IOException {
    return new RdmaListener(List.of(), 0, region, 0, 100);
  }

  @Override
  protected long queuePairs() throws IOException {
    return KernelCounters.queuePairs();
  }

  /**
   * Enough to show a lost descriptor or queue pair. A small leak of heap takes the soak's count.
   */
  @Override
  protected int reconnects() {
    return 128;
  }

  @Test
  void aQueueThatIsFullOfReadsStillTakesMessages() throws Exception {
    var pair = connect();
    byte[] message = Rig.randomBytes(1000, 1);
    OneSided memory = pair.client().link.oneSided();
    rig.clientThread.await(
        () -> {
          for (Slice slice = memory.take(8); slice != null; slice = memory.take(8)) {
            memory.readRegion(slice, 8, 0, (done, token) -> memory.release(done), 0);
          }
          pair.client().send(message);
        });
    assertArrayEquals(message, Rig.take(pair.node().messages));
  }

  @Test
  void eachLinkIsAQueuePairAtEitherEnd() throws Exception {
    connect();
    assertTrue(queuePairs() >= 2);
  }
}
