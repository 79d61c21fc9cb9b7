package io.batonkv.transport.connect;

import io.batonkv.transport.tls.TestAuthority;
import javax.net.ssl.SSLContext;

class TlsFabricTest extends TcpFabricTest {
  @Override
  protected SSLContext tls() throws Exception {
    return new TestAuthority().issue("127.0.0.1").context();
  }
}
