package io.batonkv.loadgen.load;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** Version 2 of the protocol of Valkey and Redis. */
final class Resp extends PeerProtocol {
  private static final byte[] GET = ascii("*2\r\n$3\r\nGET\r\n$");
  private static final byte[] SET = ascii("*3\r\n$3\r\nSET\r\n$");
  private static final byte[] NEXT_STRING = ascii("\r\n$");
  private static final byte[] OK = ascii("+OK");
  private static final byte[] NULL = ascii("$-1");

  @Override
  void writeGet(ByteBuffer to, ByteBuffer key) {
    putNumber(to.put(GET), key.remaining()).put(CRLF).put(key).put(CRLF);
  }

  @Override
  void writePut(ByteBuffer to, ByteBuffer key, int valueBytes) {
    putNumber(to.put(SET), key.remaining()).put(CRLF).put(key);
    putNumber(to.put(NEXT_STRING), valueBytes).put(CRLF);
  }

  @Override
  int read(ByteBuffer in, int at, int end, PeerRequest request) throws ProtocolException {
    int lineEnd = lineEnd(in, at, end);
    if (lineEnd == INCOMPLETE) {
      return end + 1;
    }
    int next = lineEnd + CRLF.length;
    if (in.get(at) == '-') {
      request.fail(quote(in, at + 1, lineEnd));
    } else if (request.isPut() && is(in, at, lineEnd, OK)) {
      request.setNoValue(true);
    } else if (request.isPut() || in.get(at) != '$') {
      throw unexpected(in, at, lineEnd);
    } else if (is(in, at, lineEnd, NULL)) {
      request.setNoValue(false);
    } else {
      int length = length(in, at + 1, lineEnd);
      int replyEnd = next + length + CRLF.length;
      if (replyEnd <= end) {
        expect(in, next + length, replyEnd, CRLF);
        request.setValue(in, next, length);
      }
      return replyEnd;
    }
    return next;
  }
}
