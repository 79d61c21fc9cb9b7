package io.batonkv.server.access;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.tls.Engines;
import io.batonkv.transport.tls.TlsHandshake;
import io.batonkv.transport.tls.Trust;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** Gives each handshake the certificate that the node has just then. */
final class CertificateKeys extends X509ExtendedKeyManager {
  private static final int FLIGHT_BYTES = 128 << 10;

  final SSLContext context;
  private final Supplier<NodeCertificate> current;

  /** The JDK asks for the key and the chain right after the alias, and both must be of one pair. */
  @SuppressWarnings("ThreadLocalUsage") // A process may have several nodes.
  private final ThreadLocal<NodeCertificate> chosen = new ThreadLocal<>();

  CertificateKeys(Supplier<NodeCertificate> current) {
    this.current = current;
    context = Engines.context(new KeyManager[] {this}, new TrustManager[0]);
  }

  /** Makes a handshake in memory. It shows that the key fits, and loads all that the next needs. */
  void rehearse() throws SSLException {
    SSLEngine client = Trust.ANY.dialling("");
    SSLEngine node = Engines.accepting(context);
    ByteBuffer toNode = ByteBuffer.allocate(FLIGHT_BYTES);
    ByteBuffer toClient = ByteBuffer.allocate(FLIGHT_BYTES);
    client.beginHandshake();
    node.beginHandshake();
    do {
      takeTurn(client, toClient, toNode);
      takeTurn(node, toNode, toClient);
    } while (toClient.position() > 0);
  }

  private static void takeTurn(SSLEngine engine, ByteBuffer in, ByteBuffer out)
      throws SSLException {
    ByteBuffer none = ByteBuffer.allocate(0);
    for (in.flip(); ; TlsHandshake.runTasks(engine)) {
      if (engine.getHandshakeStatus() == HandshakeStatus.NEED_WRAP) {
        engine.wrap(none, out);
      } else if (!in.hasRemaining()
          || engine.unwrap(in, ByteBuffer.allocate(FLIGHT_BYTES)).bytesConsumed() == 0) {
        in.clear();
        return;
      }
    }
  }

  @Override
  public @Nullable String chooseEngineServerAlias(
      String keyType, Principal @Nullable [] issuers, @Nullable SSLEngine engine) {
    NodeCertificate certificate = current.get();
    chosen.set(certificate);
    return certificate.chain.get(0).getPublicKey().getAlgorithm().equals(keyType) ? "node" : null;
  }

  @Override
  public X509Certificate[] getCertificateChain(String alias) {
    return requireNonNull(chosen.get()).chain.toArray(X509Certificate[]::new);
  }

  @Override
  public PrivateKey getPrivateKey(String alias) {
    return requireNonNull(chosen.get()).key;
  }

  @Override
  public @Nullable String chooseServerAlias(
      String keyType, Principal @Nullable [] issuers, @Nullable Socket socket) {
    return chooseEngineServerAlias(keyType, issuers, null);
  }

  @Override
  public String[] getServerAliases(String keyType, Principal @Nullable [] issuers) {
    return new String[0];
  }

  @Override
  public @Nullable String chooseClientAlias(
      String[] keyTypes, Principal @Nullable [] issuers, @Nullable Socket socket) {
    return null;
  }

  @Override
  public String[] getClientAliases(String keyType, Principal @Nullable [] issuers) {
    return new String[0];
  }
}
