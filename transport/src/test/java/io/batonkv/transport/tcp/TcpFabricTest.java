package io.batonkv.transport.tcp;

import io.batonkv.transport.fabric.FabricContract;
import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.RegionMemory;

class TcpFabricTest extends FabricContract {
  @Override
  protected FabricListener listen(RegionMemory region) {
    return new TcpListener();
  }
}
