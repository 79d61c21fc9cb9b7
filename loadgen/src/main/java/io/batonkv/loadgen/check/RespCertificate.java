package io.batonkv.loadgen.check;

import io.batonkv.transport.tls.Engines;
import java.io.IOException;
import java.math.BigInteger;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemWriter;

/**
 * The certificate that a check's nodes share, and that its Redis clients trust. Beyond loopback the
 * Redis port needs either this or {@code --tls off}, which would also end TLS between the nodes.
 */
final class RespCertificate {
  private static final Instant NO_EXPIRY = Instant.parse("9999-12-31T23:59:59Z");

  private final List<String> nodeFlags;
  private final SSLSocketFactory sockets;

  RespCertificate(Path directory) throws IOException {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      KeyPair pair = generator.generateKeyPair();
      X509Certificate certificate = selfSigned(pair);
      Path chain = write(directory.resolve("cert.pem"), "CERTIFICATE", certificate.getEncoded());
      Path key = write(directory.resolve("key.pem"), "PRIVATE KEY", pair.getPrivate().getEncoded());
      nodeFlags = List.of("--tls-cert=" + chain, "--tls-key=" + key);
      sockets = trusting(certificate);
    } catch (GeneralSecurityException | OperatorCreationException e) {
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

  private static X509Certificate selfSigned(KeyPair pair)
      throws GeneralSecurityException, OperatorCreationException {
    X500Name name = new X500Name("CN=baton-check");
    JcaX509v3CertificateBuilder builder =
        new JcaX509v3CertificateBuilder(
            name,
            BigInteger.ONE,
            Date.from(Instant.EPOCH),
            Date.from(NO_EXPIRY),
            name,
            pair.getPublic());
    return new JcaX509CertificateConverter()
        .getCertificate(
            builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(pair.getPrivate())));
  }

  private static SSLSocketFactory trusting(X509Certificate certificate)
      throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    store.setCertificateEntry("nodes", certificate);
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(store);
    return Engines.context(new KeyManager[0], factory.getTrustManagers()).getSocketFactory();
  }

  private static Path write(Path file, String type, byte[] der) throws IOException {
    try (PemWriter pem = new PemWriter(Files.newBufferedWriter(file))) {
      pem.writeObject(new PemObject(type, der));
    }
    return file;
  }
}
