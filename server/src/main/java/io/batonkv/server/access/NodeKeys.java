package io.batonkv.server.access;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.PemFile;
import io.batonkv.server.config.SecretFile;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** A node's own secrets, its certificate and its authority, as their files last had them. */
public final class NodeKeys {
  /** A secret's file with this added to its name holds the secret that is to replace it. */
  private static final String NEXT = ".next";

  private final TlsMode tls;
  private final WatchedFiles<List<Secret>> secrets;
  private final WatchedFiles<Trust> trust;
  private final @Nullable WatchedFiles<NodeCertificate> certificate;

  /** Made when first needed: most nodes on loopback never speak TLS. Guarded by this. */
  private @Nullable CertificateKeys keys;

  /** Throws {@link UsageException} if a file cannot be used. */
  public NodeKeys(AccessSettings settings) {
    tls = settings.tls();
    secrets = watchSecrets(settings.secret(), settings.secretFile());
    Path authority = settings.authority();
    trust =
        new WatchedFiles<>(
            "the authority",
            Stream.ofNullable(authority).toList(),
            () ->
                authority == null
                    ? Trust.ANY
                    : Trust.inAuthorities(PemFile.certificates("--tls-ca", authority)));
    Path chain = settings.certificate();
    Path key = settings.key();
    certificate =
        chain == null || key == null
            ? null
            : new WatchedFiles<>(
                "the certificate", List.of(chain, key), () -> NodeCertificate.read(chain, key));
  }

  /** What it dials other nodes with. */
  public Credentials credentials() {
    return new Credentials(secrets, tls, trust, (link, thread, proved) -> {});
  }

  public SSLContext context() {
    return keys().context;
  }

  /** A JVM's first handshake takes longer than nodes wait for each other. */
  public void warmUp() throws SSLException {
    keys().rehearse();
  }

  boolean hasFiles() {
    return secrets.hasFiles() || certificate != null;
  }

  /** Reads the files that have changed, and returns whether the secrets were among them. */
  boolean poll() {
    trust.poll();
    if (certificate != null) {
      certificate.poll();
    }
    return secrets.poll();
  }

  private synchronized CertificateKeys keys() {
    if (keys == null) {
      NodeCertificate passing = certificate == null ? NodeCertificate.passing() : null;
      keys = new CertificateKeys(certificate == null ? () -> requireNonNull(passing) : certificate);
    }
    return keys;
  }

  private static WatchedFiles<List<Secret>> watchSecrets(Secret first, @Nullable Path file) {
    if (file == null || !Files.isRegularFile(file)) {
      return new WatchedFiles<>(
          "the secret", List.of(), () -> first.isSet() ? List.of(ofNodes(first)) : List.of());
    }
    Path next = file.resolveSibling(file.getFileName() + NEXT);
    return new WatchedFiles<>(
        "the secret",
        List.of(file, next),
        () ->
            Stream.of(file, next)
                .filter(each -> each.equals(file) || Files.exists(each))
                .map(each -> ofNodes(Secret.of(SecretFile.read(each))))
                .toList());
  }

  private static Secret ofNodes(Secret secret) {
    if (!secret.user().isEmpty()) {
      throw new UsageException(
          "the secret is that of the user " + secret.user() + "; a node needs the nodes' own");
    }
    return secret;
  }
}
