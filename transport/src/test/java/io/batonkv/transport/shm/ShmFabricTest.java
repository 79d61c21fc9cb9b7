package io.batonkv.transport.shm;

import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.OneSidedContract;
import io.batonkv.transport.fabric.RegionMemory;
import java.io.IOException;

class ShmFabricTest extends OneSidedContract {
  @Override
  protected FabricListener listen(RegionMemory unused) throws IOException {
    ShmListener listener = new ShmListener(ShmListener.DEFAULT_PLACE, unused.size(), mapping -> {});
    region = listener.region();
    return listener;
  }
}
