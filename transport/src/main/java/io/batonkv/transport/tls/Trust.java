package io.batonkv.transport.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Which certificates a client accepts from a node. */
public final class Trust {
  /** Any at all. It is the proof of the secret, made over its hash, that vouches for it. */
  public static final Trust ANY = new Trust(null);

  /** Null for {@link #ANY}, so that a client that never needs TLS never loads it. */
  private final @Nullable SSLContext authorities;

  private Trust(@Nullable SSLContext authorities) {
    this.authorities = authorities;
  }

  /** Those that one of these authorities has issued for the name or address that is dialled. */
  public static Trust inAuthorities(byte[] pem) {
    try {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (X509Certificate authority : certificatesIn(pem)) {
        store.setCertificateEntry("authority " + store.size(), authority);
      }
      TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(store);
      return new Trust(Engines.context(new KeyManager[0], factory.getTrustManagers()));
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("this JVM cannot check certificates", e);
    }
  }

  /** In their order, and at least one. Anything else in the text is passed over. */
  public static List<X509Certificate> certificatesIn(byte[] pem) {
    List<X509Certificate> found = new ArrayList<>();
    Matcher block =
        Pattern.compile("-----BEGIN CERTIFICATE-----(.*?)-----END", Pattern.DOTALL)
            .matcher(new String(pem, ISO_8859_1));
    try {
      while (block.find()) {
        InputStream der = new ByteArrayInputStream(Base64.getMimeDecoder().decode(block.group(1)));
        found.add(
            (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(der));
      }
    } catch (CertificateException | IllegalArgumentException e) {
      throw new IllegalArgumentException("certificate " + (found.size() + 1) + " is damaged", e);
    }
    if (found.isEmpty()) {
      throw new IllegalArgumentException(
          "there is no certificate in PEM, which begins -----BEGIN CERTIFICATE-----");
    }
    return found;
  }

  /** For blocking sockets, which check the issuer and not the name. */
  public SSLSocketFactory sockets() {
    return (authorities == null ? AnyCertificate.CONTEXT : authorities).getSocketFactory();
  }

  public SSLEngine dialling(String host) {
    // With no port the JDK resumes no session, so each handshake shows the node's certificate.
    SSLEngine engine =
        authorities == null
            ? AnyCertificate.CONTEXT.createSSLEngine()
            : authorities.createSSLEngine(host, -1);
    engine.setUseClientMode(true);
    SSLParameters parameters = Engines.parameters();
    parameters.setEndpointIdentificationAlgorithm(authorities == null ? null : "HTTPS");
    engine.setSSLParameters(parameters);
    return engine;
  }

  /** The handshake still shows that the peer has the certificate's key. */
  private static final class AnyCertificate implements X509TrustManager {
    static final SSLContext CONTEXT =
        Engines.context(new KeyManager[0], new TrustManager[] {new AnyCertificate()});

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String keyExchange) {}

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String keyExchange)
        throws CertificateException {
      throw new CertificateException("only nodes have certificates");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
