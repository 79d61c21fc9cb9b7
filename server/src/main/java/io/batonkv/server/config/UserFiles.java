package io.batonkv.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads the files that users name, and says in their terms why one cannot be used. */
public final class UserFiles {
  private interface Source {
    InputStream open() throws IOException;
  }

  /** Text that a user hardly means as part of a directory's name, and what to write instead. */
  private record Typo(Pattern pattern, String what, String fix) {
    Typo(String pattern, String what, String fix) {
      this(Pattern.compile(pattern), what, fix);
    }
  }

  private static final String FULL_PATH = "write the full path";
  private static final String ONLY_PATH = "write only the path";
  private static final List<Typo> TYPOS =
      List.of(
          new Typo("\\$[\\w{(]|%\\w+%|\\{\\{|`|^~", "a variable that nothing expanded", FULL_PATH),
          new Typo(";|\\h(#|//|--|!)", "a comment or a semicolon in it", ONLY_PATH),
          new Typo("^[\"'\\p{Pi}<\\[]|[\"'\\p{Pf}]$", "quotes or brackets around it", ONLY_PATH),
          new Typo("^[=:\\h]|[,\\h]$", "a stray character at one end", ONLY_PATH),
          new Typo("\\p{Cc}|\\\\", "a backslash or its escape", "separate directories with /"));

  private UserFiles() {}

  /**
   * The path of a directory that is made if it is absent, so that a typo would put data where
   * nobody looks for it. One that exists is taken whatever its name.
   */
  public static Path directory(String name) {
    Path path = path(name);
    int existing = 0;
    for (int end = 1; end <= name.length(); end++) {
      boolean whole = end == name.length() || name.charAt(end - 1) == '/';
      existing = whole && Files.exists(Path.of(name.substring(0, end))) ? end : existing;
    }
    String toMake = name.substring(existing);
    for (Typo typo : TYPOS) {
      if (typo.pattern.matcher(toMake).find()) {
        throw new UsageException(
            "'%s' has %s: %s, or make the directory first if that is its name"
                .formatted(name, typo.what, typo.fix));
      }
    }
    return path;
  }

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
    // Java makes this character of any bytes that it cannot decode, so it would name another file.
    if (name.indexOf('\uFFFD') >= 0) {
      throw new UsageException("the path could not be read as a UTF-8 name");
    }
    try {
      return Path.of(name);
    } catch (InvalidPathException e) {
      // Neither the name nor the cause that holds it is passed on, since it may be a secret.
      throw new UsageException(
          "this cannot be a path: %s; a name that is not ASCII needs LC_ALL=C.UTF-8"
              .formatted(e.getReason()));
    }
  }

  /** A lone dash means stdin or stdout. A file of that name is {@code ./-}. */
  public static boolean isStandardStream(Path file) {
    return file.toString().equals("-");
  }

  /**
   * Reads as a stream and never past the limit, so pipes work and an endless device does no harm.
   *
   * @param role what the file is to the user, such as "secret file"
   */
  public static byte[] read(String role, Path file, int maxBytes) {
    if (mayBeSecret(file)) {
      throw new UsageException(
          "cannot read %s: no such file or directory in %s; the name is not shown, in case it is a secret"
              .formatted(role, file.isAbsolute() ? "/" : Path.of("").toAbsolutePath()));
    }
    return read(role + " " + file, () -> Files.newInputStream(file), maxBytes);
  }

  /**
   * As in {@code BATON_SECRET_FILE=$(cat secret)}. Base64 has slashes, so a name passes for a path
   * only if it has an extension or its first element exists.
   */
  private static boolean mayBeSecret(Path file) {
    String name = file.toString();
    if (name.getBytes(UTF_8).length < Secret.MIN_BYTES || name.matches(".+\\.[a-z]{2,10}")) {
      return false;
    }
    Path first = file.isAbsolute() ? Path.of("/").resolve(file.getName(0)) : file.getName(0);
    return !Files.exists(first, LinkOption.NOFOLLOW_LINKS);
  }

  /** The file as UTF-8 text, without a byte-order mark. */
  public static String readText(String role, Path file, int maxBytes) {
    ByteBuffer bytes = ByteBuffer.wrap(read(role, file, maxBytes));
    try {
      return UTF_8.newDecoder().decode(bytes).toString().replaceFirst("^\uFEFF", "");
    } catch (CharacterCodingException e) {
      long line =
          1 + IntStream.range(0, bytes.position()).filter(at -> bytes.get(at) == '\n').count();
      throw new UsageException(
          "%s line %d: this is not UTF-8: save the %s as UTF-8".formatted(file, line, role), e);
    }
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
