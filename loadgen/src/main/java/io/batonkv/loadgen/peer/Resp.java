package io.batonkv.loadgen.peer;

import static io.batonkv.loadgen.peer.Text.CRLF;
import static io.batonkv.loadgen.peer.Text.ascii;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** Version 2 of the protocol of Valkey and Redis. */
final class Resp implements Protocol {
  private static final byte[] GET = ascii("*2\r\n$3\r\nGET\r\n$");
  private static final byte[] SET = ascii("*3\r\n$3\r\nSET\r\n$");
  private static final byte[] NEXT_STRING = ascii("\r\n$");
  private static final byte[] OK = ascii("+OK");
  private static final byte[] NULL = ascii("$-1");

  @Override
  public void writeGet(Line to, ByteBuffer key) {
    to.add(GET).add(key.remaining()).add(CRLF).add(key).add(CRLF);
  }

  @Override
  public void writePut(Line to, ByteBuffer key, int valueBytes) {
    to.add(SET).add(key.remaining()).add(CRLF).add(key).add(NEXT_STRING).add(valueBytes).add(CRLF);
  }

  @Override
  public int read(ByteBuffer in, int at, int end, boolean toPut, Reply reply)
      throws ProtocolException {
    int lineEnd = Text.lineEnd(in, at, end);
    if (lineEnd == Text.INCOMPLETE) {
      return end + 1;
    }
    int next = lineEnd + CRLF.length;
    if (in.get(at) == '-') {
      reply.fail(Text.quote(in, at + 1, lineEnd));
    } else if (toPut && Text.is(in, at, lineEnd, OK)) {
      reply.stored();
    } else if (toPut || in.get(at) != '$') {
      throw Text.unexpected(in, at, lineEnd);
    } else if (Text.is(in, at, lineEnd, NULL)) {
      reply.absent();
    } else {
      int length = Text.length(in, at + 1, lineEnd);
      int replyEnd = next + length + CRLF.length;
      if (replyEnd <= end) {
        Text.expect(in, next + length, replyEnd, CRLF);
        reply.value(in, next, length);
      }
      return replyEnd;
    }
    return next;
  }
}
