package io.batonkv.server.cli.support;

import java.nio.file.Path;
import java.util.Arrays;

/** The shared secret, as {@code --secret-file} gives it. */
public final class SecretFile {
  private static final int MIN_BYTES = 16;
  private static final int MAX_BYTES = 4096;
  private static final int ROOM_FOR_WHITE_SPACE = 1024;

  private SecretFile() {}

  /** White space around the secret is dropped, since editors and {@code echo} add their own. */
  public static byte[] read(Path file) {
    byte[] bytes = UserFiles.read("secret file", file, MAX_BYTES + ROOM_FOR_WHITE_SPACE);
    int from = 0;
    int to = bytes.length;
    while (from < to && isWhiteSpace(bytes[from])) {
      from++;
    }
    while (from < to && isWhiteSpace(bytes[to - 1])) {
      to--;
    }
    int length = to - from;
    if (length < MIN_BYTES || length > MAX_BYTES) {
      throw new UsageException(
          "secret file "
              + file
              + (length == 0 ? " is empty" : " holds " + length + " bytes")
              + ": a secret is "
              + MIN_BYTES
              + " bytes to "
              + Sizes.format(MAX_BYTES)
              + "; make one with: head -c 32 /dev/urandom | base64");
    }
    return Arrays.copyOfRange(bytes, from, to);
  }

  private static boolean isWhiteSpace(byte b) {
    return b == ' ' || (b >= '\t' && b <= '\r');
  }
}
