package io.batonkv.transport.shm;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Objects;
import java.util.regex.Pattern;

/** The names of a node's files. To know one is to have the right to open it. */
final class ShmFileNames {
  private static final int LENGTH = 32;

  private static final String DIRECTORY_PREFIX = "baton-";
  private static final Pattern FILE = Pattern.compile("[0-9a-f]{" + LENGTH + "}");
  private static final Pattern DIRECTORY = Pattern.compile(DIRECTORY_PREFIX + FILE.pattern());
  private static final SecureRandom RANDOM = new SecureRandom();

  private ShmFileNames() {}

  static String newFile() {
    byte[] bits = new byte[LENGTH / 2];
    RANDOM.nextBytes(bits);
    return HexFormat.of().formatHex(bits);
  }

  static String newDirectory() {
    return DIRECTORY_PREFIX + newFile();
  }

  static boolean isFile(String name) {
    return FILE.matcher(name).matches();
  }

  static boolean isDirectory(String name) {
    return DIRECTORY.matcher(name).matches();
  }

  /** A failure's cause without the file's name, which must stay out of logs. */
  static String withheldFrom(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "No such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return "Permission denied";
    }
    return Objects.requireNonNullElse(
        failure instanceof FileSystemException named ? named.getReason() : failure.getMessage(),
        failure.getClass().getSimpleName());
  }
}
