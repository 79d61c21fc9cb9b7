package io.batonkv.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.transport.tls.Trust;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Collectors;

/** The files of certificates and keys that flags name. */
public final class PemFile {
  private static final int MAX_BYTES = 1 << 20;

  private PemFile() {}

  /** Without the indentation and stray white space that a paste adds. */
  public static String text(String flag, Path file) {
    return UserFiles.readText(flag + " file", file, MAX_BYTES)
        .lines()
        .map(String::strip)
        .collect(Collectors.joining("\n"));
  }

  /** The file's bytes, once it is known that they hold a certificate. */
  public static byte[] certificates(String flag, Path file) {
    byte[] pem = text(flag, file).getBytes(UTF_8);
    try {
      List<X509Certificate> unused = Trust.certificatesIn(pem);
      return pem;
    } catch (IllegalArgumentException e) {
      throw new UsageException(flag + " " + file + ": " + e.getMessage(), e);
    }
  }
}
