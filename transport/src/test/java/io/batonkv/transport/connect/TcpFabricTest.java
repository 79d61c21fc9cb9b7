package io.batonkv.transport.connect;

import io.batonkv.transport.link.FabricContract;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.RegionMemory;

class TcpFabricTest extends FabricContract {
  @Override
  protected FabricListener listen(RegionMemory region) {
    return new TcpListener();
  }
}
