package io.batonkv.server.cli.support;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads the files that users name, and says in their terms why one cannot be used. */
public final class UserFiles {
  private interface Source {
    InputStream open() throws IOException;
  }

  private UserFiles() {}

  /** An empty name is refused, since the JDK would take it for the current directory. */
  public static Path path(String name) {
    if (name.isEmpty()) {
      throw new UsageException("the path is empty");
    }
    // No shell expands one in a file or after "=", and data would go to a new directory named "~".
    if ((name.equals("~") || name.startsWith("~/")) && !Files.exists(Path.of("~"))) {
      throw new UsageException(
          "'" + name + "' begins with a ~ that no shell expanded: write the full path");
    }
    try {
      return Path.of(name);
    } catch (InvalidPathException e) {
      throw new UsageException(
          "'" + name + "' cannot be a path in this locale: use ASCII, or set LC_ALL=C.UTF-8", e);
    }
  }

  /**
   * Reads as a stream and never past the limit, so pipes work and an endless device does no harm.
   *
   * @param role what the file is to the user, such as "secret file"
   */
  public static byte[] read(String role, Path file, int maxBytes) {
    return read(role + " " + file, () -> Files.newInputStream(file), maxBytes);
  }

  public static byte[] readStdin(String role, int maxBytes) {
    return read(role + " on stdin", () -> System.in, maxBytes);
  }

  private static byte[] read(String name, Source source, int maxBytes) {
    byte[] bytes;
    try (InputStream in = source.open()) {
      bytes = in.readNBytes(maxBytes + 1);
    } catch (IOException e) {
      throw new UsageException("cannot read " + name + ": " + reason(e), e);
    }
    if (bytes.length > maxBytes) {
      throw new UsageException(
          name + " is over " + Sizes.format(maxBytes) + ", the most it may be");
    }
    return bytes;
  }

  /** The JDK's message for the commonest failures is only the file's name. */
  public static String reason(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "no such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (failure instanceof FileSystemException e && e.getReason() != null) {
      return e.getReason();
    }
    return String.valueOf(failure.getMessage());
  }
}
