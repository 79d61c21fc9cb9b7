package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.Testbed.words;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.UUID;

/** Makes stores speak only TLS, all with one certificate, which their loads check. */
final class TlsSetup {
  private final String certificate;
  private final String key;
  private final Path secret;

  TlsSetup(Testbed testbed) throws Exception {
    certificate = testbed.newFile().toString();
    key = testbed.newFile().toString();
    testbed.run(
        words(
            List.of("openssl", "req", "-out", certificate, "-keyout", key),
            "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=benchmark"
                + " -addext subjectAltName=IP:127.0.0.1"));
    secret = Files.writeString(testbed.newFile(), UUID.randomUUID().toString());
    Files.setPosixFilePermissions(secret, PosixFilePermissions.fromString("rw-------"));
  }

  /** The store is a node, Valkey or Redis, and has not started. */
  void applyTo(StoreProcess store) {
    store.addFlags(List.of(), List.of("--tls=always", "--tls-ca=" + certificate));
    if (store.kind == StoreProcess.Kind.BATON) {
      String secretFlag = "--secret-file=" + secret;
      store.addFlags(
          List.of("--tls=always", "--tls-cert=" + certificate, "--tls-key=" + key, secretFlag),
          List.of(secretFlag));
    } else {
      // The later --port wins, and 0 closes the port that is in the clear.
      String flags =
          "--port 0 --tls-port %d --tls-auth-clients no --tls-protocols TLSv1.3 --tls-ciphersuites %s"
              .formatted(store.address.getPort(), WireTap.CIPHER);
      store.addFlags(
          words(List.of("--tls-cert-file", certificate, "--tls-key-file", key), flags), List.of());
    }
  }
}
