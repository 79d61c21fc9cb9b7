package io.batonkv.transport.connect;

import io.batonkv.transport.tls.TestAuthority;
import javax.net.ssl.SSLContext;

class TlsFabricTest extends TcpFabricTest {
  @Override
  protected SSLContext tls() throws Exception {
    return new TestAuthority().issue("127.0.0.1").context();
  }

  /** A TLS link that leaked would hold tens of KiB, so fewer show it. */
  @Override
  protected int reconnects() {
    return 200;
  }
}
