package io.batonkv.transport.connect;

import io.batonkv.transport.tls.TlsMode;
import java.util.List;
import javax.net.ssl.SSLEngine;

/** What a node asks of those who dial it. Any thread may use it. */
public interface Authenticator {
  TlsMode tls();

  /** May take long the first time, and so is never called on a loop. */
  SSLEngine newEngine();

  /**
   * The secrets that are good for a user, or with an empty name the nodes' own. A node that has
   * none of its own lets anyone in.
   */
  List<SecretVerifier> verifiersOf(String user);

  /** What a peer is told when its proof fits none of those. It must not show who is a user. */
  default DialException refusalOf(String user) {
    return new DialException(DialException.Reason.SECRET, "the client's secret is not the node's");
  }

  /** For a port on loopback, which has no certificate and no users. */
  static Authenticator inTheClear(Secret secret) {
    return new Authenticator() {
      @Override
      public TlsMode tls() {
        return TlsMode.OFF;
      }

      @Override
      public SSLEngine newEngine() {
        throw new IllegalStateException("this port has no certificate");
      }

      @Override
      public List<SecretVerifier> verifiersOf(String user) {
        return secret.isSet() && user.isEmpty() ? List.of(secret.verifier()) : List.of();
      }
    };
  }
}
