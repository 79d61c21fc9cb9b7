package io.batonkv.server.config;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keeps users' text and bytes from acting on a terminal or breaking a line of output. */
public final class Printable {
  private static final HexFormat HEX = HexFormat.of();
  private static final Pattern PIECE =
      Pattern.compile("\\\\x(\\p{XDigit}{2})|\\\\[\\\\nrt]|[^\\\\]+");

  private Printable() {}

  /** For messages: control characters become escapes, and the rest is left to read naturally. */
  public static String text(String text) {
    StringBuilder out = new StringBuilder(text.length());
    text.codePoints().forEach(codePoint -> append(out, codePoint));
    return out.toString();
  }

  /**
   * For data: UTF-8 text stays text; backslashes, control characters and other bytes become the
   * escapes that {@code printf %b} turns back into the same bytes.
   */
  public static String bytes(byte[] bytes) {
    CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CharBuffer decoded = CharBuffer.allocate(bytes.length);
    StringBuilder out = new StringBuilder(bytes.length);
    while (in.hasRemaining()) {
      boolean malformed = decoder.decode(in, decoded.clear(), true).isError();
      out.append(text(decoded.flip().toString().replace("\\", "\\\\")));
      if (malformed) {
        appendByte(out, in.get());
      }
    }
    return out.toString();
  }

  /** The reverse of {@link #bytes}. Null if a backslash begins none of its escapes. */
  public static byte @Nullable [] parse(String printed) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Matcher piece = PIECE.matcher(printed);
    for (int at = 0; at < printed.length(); at = piece.end()) {
      if (!piece.region(at, printed.length()).lookingAt()) {
        return null;
      }
      if (piece.group(1) != null) {
        out.write(HexFormat.fromHexDigits(piece.group(1)));
      } else {
        out.writeBytes(piece.group().translateEscapes().getBytes(StandardCharsets.UTF_8));
      }
    }
    return out.toByteArray();
  }

  private static void append(StringBuilder out, int codePoint) {
    switch (codePoint) {
      case '\n' -> out.append("\\n");
      case '\r' -> out.append("\\r");
      case '\t' -> out.append("\\t");
      default -> {
        if (isControl(codePoint)) {
          for (byte b : Character.toString(codePoint).getBytes(StandardCharsets.UTF_8)) {
            appendByte(out, b);
          }
        } else {
          out.appendCodePoint(codePoint);
        }
      }
    }
  }

  private static boolean isControl(int codePoint) {
    return switch (Character.getType(codePoint)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          true;
      // On a command line this one stands for a byte that was not text, and is refused.
      default -> codePoint == '\uFFFD';
    };
  }

  private static void appendByte(StringBuilder out, byte b) {
    out.append("\\x").append(HEX.toHexDigits(b));
  }
}
