package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import java.util.Locale;
import picocli.CommandLine.Option;

/**
 * Turns a command's KEY or PREFIX into bytes. It is text, in which a backslash means itself, as in
 * {@code C:\temp}. The exception is a binary key exactly as scan prints it, such as {@code id\x00}.
 */
final class KeyArguments {
  @Option(
      names = "--escaped",
      description =
          "Read \\\\, \\t, \\n, \\r and \\xHH in the key as scan prints them. A key that scan printed with a \\xHH needs no flag.")
  private boolean escaped;

  byte[] key(String argument) {
    return bytes("key", argument, 1);
  }

  byte[] prefix(String argument) {
    return bytes("prefix", argument, 0);
  }

  byte[] bound(String argument) {
    return bytes("bound", argument, 0);
  }

  /** Names the flag if it would have made the argument another key. */
  String describeAbsent(String argument) {
    boolean mayBeEscaped =
        !isEscaped(argument) && argument.contains("\\") && Printable.parse(argument) != null;
    return "key '"
        + argument
        + "' is absent"
        + (mayBeEscaped ? "; if scan printed it so, add --escaped" : "");
  }

  /**
   * Java turns every byte of an argument that it cannot decode into U+FFFD. That is refused, since
   * different keys would become the same key.
   */
  static byte[] utf8(String name, String argument) {
    if (argument.indexOf('\uFFFD') >= 0) {
      throw new UsageException(
          name
              + " could not be read as UTF-8 text: pass binary values on stdin, and write a binary key as scan prints it");
    }
    return argument.getBytes(UTF_8);
  }

  private byte[] bytes(String name, String argument, int minBytes) {
    byte[] literal = utf8("the " + name, argument);
    byte[] bytes = isEscaped(argument) ? Printable.parse(argument) : literal;
    if (bytes == null) {
      throw new UsageException(
          "the " + name + " has a backslash that begins none of \\\\, \\t, \\n, \\r and \\xHH");
    }
    if (bytes.length < minBytes || bytes.length > Limits.MAX_KEY_BYTES) {
      throw new UsageException(
          String.format(
              Locale.ROOT,
              "the %s has %,d bytes; it must have %d to %,d",
              name,
              bytes.length,
              minBytes,
              Limits.MAX_KEY_BYTES));
    }
    return bytes;
  }

  private boolean isEscaped(String argument) {
    if (escaped) {
      return true;
    }
    byte[] bytes = Printable.parse(argument);
    return bytes != null
        && argument.replace("\\\\", "").contains("\\x")
        && Printable.bytes(bytes).equals(argument);
  }
}
