package io.batonkv.loadgen.check;

import io.batonkv.server.access.NodeCertificate;
import io.batonkv.transport.tls.Trust;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.SSLSocketFactory;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemWriter;

/**
 * The certificate that a check's nodes share, and that its Redis clients trust. Beyond loopback the
 * Redis port needs either this or {@code --tls off}, which would also end TLS between the nodes.
 */
final class RespCertificate {

  private final List<String> nodeFlags;
  private final SSLSocketFactory sockets;

  RespCertificate(Path directory) throws IOException {
    try {
      NodeCertificate made = NodeCertificate.passing();
      Path chain =
          write(directory.resolve("cert.pem"), "CERTIFICATE", made.chain.get(0).getEncoded());
      Path key = write(directory.resolve("key.pem"), "PRIVATE KEY", made.key.getEncoded());
      nodeFlags = List.of("--tls-cert=" + chain, "--tls-key=" + key);
      sockets = Trust.inAuthorities(Files.readAllBytes(chain)).sockets();
    } catch (GeneralSecurityException e) {
      throw new IOException("cannot make a certificate for the Redis port: " + e.getMessage(), e);
    }
  }

  List<String> nodeFlags() {
    return nodeFlags;
  }

  /** The handshake is made at the first write. */
  Socket encrypt(Socket connected) throws IOException {
    String host = connected.getInetAddress().getHostAddress();
    return sockets.createSocket(connected, host, connected.getPort(), true);
  }

  private static Path write(Path file, String type, byte[] der) throws IOException {
    try (PemWriter pem = new PemWriter(Files.newBufferedWriter(file))) {
      pem.writeObject(new PemObject(type, der));
    }
    return file;
  }
}
