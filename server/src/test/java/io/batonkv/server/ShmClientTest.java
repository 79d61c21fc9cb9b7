package io.batonkv.server;

class ShmClientTest extends ClientContract {
  @Override
  String fabric() {
    return "shm";
  }
}
