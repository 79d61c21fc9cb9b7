package io.batonkv.transport.rdma;

/** The same with a thousand reconnects, over which a leak of 1 KiB for each link shows. */
final class RdmaFabricSoak extends RdmaFabricTest {
  @Override
  protected int reconnects() {
    return 1000;
  }
}
