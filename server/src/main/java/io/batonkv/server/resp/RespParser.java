package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Limits;
import java.net.ProtocolException;
import java.util.HexFormat;

/**
 * Cuts one connection's bytes into commands. It goes on from where the last bytes ended, and
 * refuses a length that is past a limit as soon as it has read that length.
 *
 * <pre>
 * an array:  *2 CRLF $3 CRLF GET CRLF $1 CRLF k CRLF
 * inline:    GET "k" LF
 * </pre>
 */
final class RespParser {
  /** The largest transaction, with room for the lengths of its words. */
  static final int MAX_COMMAND_BYTES = 17 << 20;

  static final int MAX_WORDS = 1 << 17;
  static final int MAX_LINE_BYTES = 64 << 10;

  // Before a client has authenticated.
  private static final int MAX_STRANGER_WORDS = 10;
  private static final int MAX_STRANGER_WORD_BYTES = 16 << 10;

  private static final int UNKNOWN = -1;

  private final RespArguments arguments = new RespArguments();

  // Offsets count from the command's first byte, since its bytes may move between calls.
  private int parsed;
  private int searched;
  private int wordsLeft = UNKNOWN;
  private int wordBytes = UNKNOWN;

  /**
   * Returns whether a whole command begins at {@code from}. If not, call again with the same bytes
   * and more. An inline command is unquoted in place. A command may have no words.
   */
  boolean parse(byte[] bytes, int from, int to, boolean authenticated) throws ProtocolException {
    arguments.moveTo(bytes, from);
    if (wordsLeft == UNKNOWN) {
      if (from == to) {
        return false;
      } else if (bytes[from] != '*') {
        return parseInline(bytes, from, to);
      } else if (!parseCount(bytes, from, to, authenticated)) {
        return false;
      }
    }
    while (wordsLeft > 0) {
      if (wordBytes == UNKNOWN && !parseLength(bytes, from, to, authenticated)) {
        return false;
      }
      int end = from + parsed + wordBytes;
      if (to - end < 2) {
        return false;
      }
      checkCrlf(bytes, end);
      arguments.add(parsed, wordBytes);
      parsed += wordBytes + 2;
      wordBytes = UNKNOWN;
      wordsLeft--;
    }
    return true;
  }

  /** Those of a whole command, until its bytes move. */
  RespArguments arguments() {
    return arguments;
  }

  /** The length of a whole command, and otherwise the least that it is known to have. */
  int length() {
    return wordBytes == UNKNOWN ? parsed : parsed + wordBytes + 2;
  }

  /** Makes ready for the next command. */
  void reset() {
    arguments.clear();
    parsed = 0;
    searched = 0;
    wordsLeft = UNKNOWN;
    wordBytes = UNKNOWN;
  }

  private boolean parseCount(byte[] bytes, int from, int to, boolean authenticated)
      throws ProtocolException {
    int end = find('\r', bytes, from, to - 1, "too big mbulk count string");
    if (end < 0) {
      return false;
    }
    long count = RespArguments.parseInteger(bytes, from + 1, end);
    checkCrlf(bytes, end);
    if (count == RespArguments.NO_INTEGER || count > Integer.MAX_VALUE) {
      throw new ProtocolException("invalid multibulk length");
    } else if (!authenticated && count > MAX_STRANGER_WORDS) {
      throw new ProtocolException("unauthenticated multibulk length");
    } else if (count > MAX_WORDS) {
      throw new ProtocolException(
          "invalid multibulk length: " + count + " words, and Baton's most is " + MAX_WORDS);
    }
    parsed = end + 2 - from;
    wordsLeft = (int) Math.max(0, count);
    return true;
  }

  private boolean parseLength(byte[] bytes, int from, int to, boolean authenticated)
      throws ProtocolException {
    int end = find('\r', bytes, from, to - 1, "too big bulk count string");
    if (end < 0) {
      return false;
    } else if (bytes[from + parsed] != '$') {
      throw new ProtocolException(
          "expected '$', got '" + (char) Byte.toUnsignedInt(bytes[from + parsed]) + "'");
    }
    long length = RespArguments.parseInteger(bytes, from + parsed + 1, end);
    parsed = end + 2 - from;
    checkCrlf(bytes, end);
    if (length < 0) {
      throw new ProtocolException("invalid bulk length");
    } else if (!authenticated && length > MAX_STRANGER_WORD_BYTES) {
      throw new ProtocolException("unauthenticated bulk length");
    } else if (length > Limits.MAX_VALUE_BYTES) {
      throw new ProtocolException(
          "invalid bulk length: "
              + length
              + " bytes, and Baton's most is "
              + Limits.MAX_VALUE_BYTES);
    } else if (parsed + length + 2 > MAX_COMMAND_BYTES) {
      throw new ProtocolException("a command of more than " + MAX_COMMAND_BYTES + " bytes");
    }
    wordBytes = (int) length;
    return true;
  }

  private static void checkCrlf(byte[] bytes, int at) throws ProtocolException {
    if (bytes[at] != '\r' || bytes[at + 1] != '\n') {
      throw new ProtocolException("invalid CRLF in request");
    }
  }

  /** The offset of the byte that ends the line which begins at {@link #parsed}, or -1. */
  private int find(char ending, byte[] bytes, int from, int to, String tooLong)
      throws ProtocolException {
    int limit = Math.min(to, from + parsed + MAX_LINE_BYTES + 1);
    for (int i = from + Math.max(parsed, searched); i < limit; i++) {
      if (bytes[i] == ending) {
        return i;
      }
    }
    searched = limit - from;
    if (searched - parsed > MAX_LINE_BYTES) {
      throw new ProtocolException(tooLong);
    }
    return -1;
  }

  private boolean parseInline(byte[] bytes, int from, int to) throws ProtocolException {
    int end = find('\n', bytes, from, to, "too big inline request");
    if (end < 0) {
      return false;
    }
    for (int at = from; at < end; ) {
      at = isSpace(bytes[at]) ? at + 1 : parseInlineWord(bytes, from, at, end);
    }
    // A web page can make a browser send this port a request, whose body could hold commands.
    if (arguments.count() > 0
        && (arguments.is(0, "post")
            || arguments.is(0, "host:")
            || (arguments.count() == 3 && arguments.quote(2, 5).equals("HTTP/")))) {
      throw new ProtocolException("this port speaks the Redis protocol, not HTTP");
    }
    parsed = end + 1 - from;
    wordsLeft = 0;
    return true;
  }

  /** Returns the offset behind the word. */
  private int parseInlineWord(byte[] bytes, int from, int start, int end) throws ProtocolException {
    int out = start;
    int at = start;
    byte quote = 0;
    while (at < end && (quote != 0 || !isSpace(bytes[at]))) {
      byte c = bytes[at++];
      if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      } else if (quote != 0 && c == quote) {
        quote = 0;
      } else if (c != '\\' || at == end || quote == 0 || (quote == '\'' && bytes[at] != quote)) {
        bytes[out++] = c;
      } else if (bytes[at] == 'x'
          && end - at > 2
          && HexFormat.isHexDigit(bytes[at + 1])
          && HexFormat.isHexDigit(bytes[at + 2])) {
        bytes[out++] =
            (byte)
                (HexFormat.fromHexDigit(bytes[at + 1]) << 4
                    | HexFormat.fromHexDigit(bytes[at + 2]));
        at += 3;
      } else {
        bytes[out++] = unescape(bytes[at++]);
      }
    }
    if (quote != 0) {
      throw new ProtocolException("unbalanced quotes in request");
    }
    arguments.add(start - from, out - start);
    return at;
  }

  private static byte unescape(byte c) {
    return switch (c) {
      case 'n' -> '\n';
      case 'r' -> '\r';
      case 't' -> '\t';
      case 'b' -> '\b';
      case 'a' -> 7;
      default -> c;
    };
  }

  private static boolean isSpace(byte c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
  }
}
