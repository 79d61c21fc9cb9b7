package io.batonkv.transport.tls;

import java.security.GeneralSecurityException;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;

/** Makes engines that speak TLS 1.3 and nothing older. */
public final class Engines {
  private static final String PROTOCOL = "TLSv1.3";

  private Engines() {}

  public static SSLContext context(KeyManager[] keys, TrustManager[] trust) {
    try {
      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(keys, trust, null);
      // A node resumes sessions from their tickets, and a client resumes none. Zero is no limit.
      context.getServerSessionContext().setSessionCacheSize(1);
      context.getClientSessionContext().setSessionCacheSize(1);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JVM lacks " + PROTOCOL, e);
    }
  }

  /** The JDK would prefer AES-256, which is slower and no stronger than the key exchange. */
  public static SSLParameters parameters() {
    SSLParameters parameters =
        new SSLParameters(
            new String[] {
              "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"
            },
            new String[] {PROTOCOL});
    parameters.setUseCipherSuitesOrder(true);
    return parameters;
  }

  public static SSLEngine accepting(SSLContext context) {
    SSLEngine engine = context.createSSLEngine();
    engine.setUseClientMode(false);
    engine.setSSLParameters(parameters());
    return engine;
  }
}
