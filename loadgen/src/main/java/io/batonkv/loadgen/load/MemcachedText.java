package io.batonkv.loadgen.load;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The text protocol of memcached, with one key in each get. */
final class MemcachedText extends PeerProtocol {
  private static final byte[] GET = ascii("get ");
  private static final byte[] SET = ascii("set ");
  private static final byte[] NO_FLAGS_OR_EXPIRY = ascii(" 0 0 ");
  private static final byte[] STORED = ascii("STORED");
  private static final byte[] VALUE = ascii("VALUE ");
  private static final byte[] END = ascii("END");
  private static final byte[] AFTER_VALUE = ascii("\r\nEND\r\n");
  private static final byte[][] ERRORS = {
    ascii("SERVER_ERROR"), ascii("CLIENT_ERROR"), ascii("ERROR"), ascii("NOT_STORED")
  };

  @Override
  void writeGet(ByteBuffer to, ByteBuffer key) {
    to.put(GET).put(key).put(CRLF);
  }

  @Override
  void writePut(ByteBuffer to, ByteBuffer key, int valueBytes) {
    putNumber(to.put(SET).put(key).put(NO_FLAGS_OR_EXPIRY), valueBytes).put(CRLF);
  }

  @Override
  int read(ByteBuffer in, int at, int end, PeerRequest request) throws ProtocolException {
    int lineEnd = lineEnd(in, at, end);
    if (lineEnd == INCOMPLETE) {
      return end + 1;
    }
    if (!request.isPut() && startsWith(in, at, lineEnd, VALUE)) {
      return readValue(in, lineEnd, end, request);
    }
    if (request.isPut() && is(in, at, lineEnd, STORED)) {
      request.setNoValue(true);
    } else if (!request.isPut() && is(in, at, lineEnd, END)) {
      request.setNoValue(false);
    } else if (isError(in, at, lineEnd)) {
      request.fail(quote(in, at, lineEnd));
    } else {
      throw unexpected(in, at, lineEnd);
    }
    return lineEnd + CRLF.length;
  }

  /** The line is {@code VALUE key flags length}. */
  private static int readValue(ByteBuffer in, int lineEnd, int end, PeerRequest request)
      throws ProtocolException {
    int lastWord = lineEnd;
    while (in.get(lastWord - 1) != ' ') {
      lastWord--;
    }
    int length = length(in, lastWord, lineEnd);
    int value = lineEnd + CRLF.length;
    int replyEnd = value + length + AFTER_VALUE.length;
    if (replyEnd <= end) {
      expect(in, value + length, replyEnd, AFTER_VALUE);
      request.setValue(in, value, length);
    }
    return replyEnd;
  }

  private static boolean isError(ByteBuffer in, int from, int to) {
    for (byte[] error : ERRORS) {
      if (startsWith(in, from, to, error)) {
        return true;
      }
    }
    return false;
  }
}
