package io.batonkv.server.config;

import io.batonkv.transport.connect.Secret;
import java.nio.file.Path;

/** The shared secret, as {@code --secret-file} gives it. */
public final class SecretFile {
  private static final int MAX_BYTES = 4096;

  /** With the white space around it. */
  public static final int MAX_FILE_BYTES = MAX_BYTES + 1024;

  private SecretFile() {}

  /** The file's bytes, for {@link Secret#of}, once it is known that they will do. */
  public static byte[] read(Path file) {
    byte[] bytes = UserFiles.read("secret file", file, MAX_FILE_BYTES);
    int length = Secret.lengthIn(bytes);
    if (length < Secret.MIN_BYTES || length > MAX_BYTES) {
      throw new UsageException(
          "secret file "
              + file
              + (length == 0 ? " is empty" : " holds " + length + " bytes")
              + ": a secret is "
              + Secret.MIN_BYTES
              + " bytes to "
              + Sizes.format(MAX_BYTES)
              + "; make one with: head -c 32 /dev/urandom | base64");
    }
    return bytes;
  }
}
