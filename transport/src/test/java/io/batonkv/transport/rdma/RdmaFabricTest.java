package io.batonkv.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.RegionMemory;
import io.batonkv.transport.fabric.TransfersContract;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaFabricTest extends TransfersContract {
  @Override
  protected FabricListener listen(RegionMemory region) throws IOException {
    return new RdmaListener(List.of(), 0, region);
  }

  @Override
  protected long queuePairs() throws IOException {
    return Kernel.queuePairs();
  }

  @Test
  void eachLinkIsAQueuePairAtEitherEnd() throws Exception {
    connect();
    assertTrue(queuePairs() >= 2);
  }
}
