package io.batonkv.transport.tls;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigInteger;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.UUID;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority for one test. */
public final class TestAuthority {
  /** A certificate with its key. */
  public record Issued(X509Certificate certificate, PrivateKey key) {
    public void write(Path certificateFile, Path keyFile) throws Exception {
      Files.writeString(certificateFile, pem("CERTIFICATE", certificate.getEncoded()));
      Files.writeString(keyFile, pem("PRIVATE KEY", key.getEncoded()));
    }

    /** For the end that accepts. */
    public SSLContext context() throws Exception {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      store.setKeyEntry("node", key, new char[0], new X509Certificate[] {certificate});
      KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
      keys.init(store, new char[0]);
      return Engines.context(keys.getKeyManagers(), new TrustManager[0]);
    }
  }

  private final X500Name name = new X500Name("CN=authority " + UUID.randomUUID());
  private final KeyPair own = KeyPairGenerator.getInstance("EC").generateKeyPair();
  private final X509Certificate root =
      sign(
          builder(name, own)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(true)));

  public TestAuthority() throws Exception {}

  public byte[] pem() throws Exception {
    return pem("CERTIFICATE", root.getEncoded()).getBytes(US_ASCII);
  }

  public static String pem(String label, byte[] der) {
    return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
        .formatted(label, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der), label);
  }

  public Issued issue(String ipAddress) throws Exception {
    return issue(ipAddress, "EC");
  }

  public Issued issue(String ipAddress, String keyAlgorithm) throws Exception {
    KeyPair pair = KeyPairGenerator.getInstance(keyAlgorithm).generateKeyPair();
    GeneralNames names = new GeneralNames(new GeneralName(GeneralName.iPAddress, ipAddress));
    return new Issued(
        sign(
            builder(new X500Name("CN=node"), pair)
                .addExtension(Extension.subjectAlternativeName, false, names)),
        pair.getPrivate());
  }

  /** A blocking socket to a port that must show one of this authority's certificates. */
  public SSLSocket connect(InetAddress host, int port) throws Exception {
    SSLSocket socket = (SSLSocket) sockets().createSocket(host, port);
    socket.startHandshake();
    return socket;
  }

  public SSLSocketFactory sockets() throws Exception {
    return Trust.inAuthorities(pem()).sockets();
  }

  private X509v3CertificateBuilder builder(X500Name subject, KeyPair pair) {
    return new JcaX509v3CertificateBuilder(
        name,
        new BigInteger(63, new SecureRandom()),
        Date.from(Instant.EPOCH),
        Date.from(Instant.now().plus(Duration.ofDays(1))),
        subject,
        pair.getPublic());
  }

  private X509Certificate sign(X509v3CertificateBuilder builder) throws Exception {
    return new JcaX509CertificateConverter()
        .getCertificate(
            builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(own.getPrivate())));
  }
}
