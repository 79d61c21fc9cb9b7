package io.batonkv.server.access;

import io.batonkv.server.config.PemFile;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.tls.Trust;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigInteger;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import javax.net.ssl.SSLException;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMEncryptedKeyPair;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;

/** A certificate that a node shows, those of its issuers, and its key. */
public final class NodeCertificate {
  private static final Instant NO_EXPIRY = Instant.parse("9999-12-31T23:59:59Z");

  public final List<X509Certificate> chain;
  public final PrivateKey key;

  private NodeCertificate(List<X509Certificate> chain, PrivateKey key) {
    this.chain = chain;
    this.key = key;
  }

  /** One that signs itself, and ends with the process. It says nothing of who the node is. */
  public static NodeCertificate passing() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      KeyPair pair = generator.generateKeyPair();
      X500Name name = new X500Name("CN=baton");
      JcaX509v3CertificateBuilder builder =
          new JcaX509v3CertificateBuilder(
              name,
              BigInteger.ONE,
              Date.from(Instant.EPOCH),
              Date.from(NO_EXPIRY),
              name,
              pair.getPublic());
      X509Certificate certificate =
          new JcaX509CertificateConverter()
              .getCertificate(
                  builder.build(
                      new JcaContentSignerBuilder("SHA256withECDSA").build(pair.getPrivate())));
      return new NodeCertificate(List.of(certificate), pair.getPrivate());
    } catch (GeneralSecurityException | OperatorCreationException e) {
      throw new IllegalStateException("this JVM cannot make a certificate", e);
    }
  }

  /** Throws {@link UsageException} unless a handshake can be made with the two. */
  static NodeCertificate read(Path certificateFile, Path keyFile) {
    NodeCertificate read =
        new NodeCertificate(
            Trust.certificatesIn(PemFile.certificates("--tls-cert", certificateFile)),
            keyIn(keyFile));
    try {
      new CertificateKeys(() -> read).rehearse();
      return read;
    } catch (SSLException e) {
      throw new UsageException(
          "--tls-key %s is not the key of the first certificate in %s, or TLS 1.3 cannot use it: %s"
              .formatted(keyFile, certificateFile, e.getMessage()),
          e);
    }
  }

  /** The parser's own words are not passed on, since they may quote the key. */
  private static PrivateKey keyIn(Path file) {
    try (PEMParser parser = new PEMParser(new StringReader(PemFile.text("--tls-key", file)))) {
      for (Object block; (block = parser.readObject()) != null; ) {
        if (block instanceof PEMKeyPair pair) {
          return new JcaPEMKeyConverter().getPrivateKey(pair.getPrivateKeyInfo());
        } else if (block instanceof PrivateKeyInfo key) {
          return new JcaPEMKeyConverter().getPrivateKey(key);
        } else if (block instanceof PEMEncryptedKeyPair
            || block instanceof PKCS8EncryptedPrivateKeyInfo) {
          throw new UsageException(
              "--tls-key " + file + " has a passphrase; openssl pkey writes the key without one");
        }
      }
    } catch (IOException | IllegalStateException e) {
      throw new UsageException("--tls-key " + file + " is damaged, or of an unknown kind");
    }
    throw new UsageException("--tls-key " + file + " has no private key in PEM");
  }
}
