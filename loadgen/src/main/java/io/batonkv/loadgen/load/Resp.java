package io.batonkv.loadgen.load;

import static io.batonkv.loadgen.load.ReplyText.CRLF;
import static io.batonkv.loadgen.load.ReplyText.ascii;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** Version 2 of the protocol of Valkey and Redis. */
final class Resp implements PeerProtocol {
  private static final byte[] GET = ascii("*2\r\n$3\r\nGET\r\n$");
  private static final byte[] SET = ascii("*3\r\n$3\r\nSET\r\n$");
  private static final byte[] NEXT_STRING = ascii("\r\n$");
  private static final byte[] OK = ascii("+OK");
  private static final byte[] NULL = ascii("$-1");

  @Override
  public void writeGet(RequestLine to, ByteBuffer key) {
    to.add(GET).add(key.remaining()).add(CRLF).add(key).add(CRLF);
  }

  @Override
  public void writePut(RequestLine to, ByteBuffer key, int valueBytes) {
    to.add(SET).add(key.remaining()).add(CRLF).add(key).add(NEXT_STRING).add(valueBytes).add(CRLF);
  }

  @Override
  public int read(ByteBuffer in, int at, int end, boolean toPut, PeerReply reply)
      throws ProtocolException {
    int lineEnd = ReplyText.lineEnd(in, at, end);
    if (lineEnd == ReplyText.INCOMPLETE) {
      return end + 1;
    }
    int next = lineEnd + CRLF.length;
    if (in.get(at) == '-') {
      reply.fail(ReplyText.quote(in, at + 1, lineEnd));
    } else if (toPut && ReplyText.is(in, at, lineEnd, OK)) {
      reply.stored();
    } else if (toPut || in.get(at) != '$') {
      throw ReplyText.unexpected(in, at, lineEnd);
    } else if (ReplyText.is(in, at, lineEnd, NULL)) {
      reply.absent();
    } else {
      int length = ReplyText.length(in, at + 1, lineEnd);
      int replyEnd = next + length + CRLF.length;
      if (replyEnd <= end) {
        ReplyText.expect(in, next + length, replyEnd, CRLF);
        reply.value(in, next, length);
      }
      return replyEnd;
    }
    return next;
  }
}
