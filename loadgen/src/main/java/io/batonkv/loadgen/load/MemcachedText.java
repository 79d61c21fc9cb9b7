package io.batonkv.loadgen.load;

import static io.batonkv.loadgen.load.ReplyText.CRLF;
import static io.batonkv.loadgen.load.ReplyText.ascii;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The text protocol of memcached, with one key in each get. */
final class MemcachedText implements PeerProtocol {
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
  public void writeGet(RequestLine to, ByteBuffer key) {
    to.add(GET).add(key).add(CRLF);
  }

  @Override
  public void writePut(RequestLine to, ByteBuffer key, int valueBytes) {
    to.add(SET).add(key).add(NO_FLAGS_OR_EXPIRY).add(valueBytes).add(CRLF);
  }

  @Override
  public int read(ByteBuffer in, int at, int end, boolean toPut, PeerReply reply)
      throws ProtocolException {
    int lineEnd = ReplyText.lineEnd(in, at, end);
    if (lineEnd == ReplyText.INCOMPLETE) {
      return end + 1;
    }
    if (!toPut && ReplyText.startsWith(in, at, lineEnd, VALUE)) {
      return readValue(in, lineEnd, end, reply);
    }
    if (toPut && ReplyText.is(in, at, lineEnd, STORED)) {
      reply.stored();
    } else if (!toPut && ReplyText.is(in, at, lineEnd, END)) {
      reply.absent();
    } else if (isError(in, at, lineEnd)) {
      reply.fail(ReplyText.quote(in, at, lineEnd));
    } else {
      throw ReplyText.unexpected(in, at, lineEnd);
    }
    return lineEnd + CRLF.length;
  }

  /** The line is {@code VALUE key flags length}. */
  private static int readValue(ByteBuffer in, int lineEnd, int end, PeerReply reply)
      throws ProtocolException {
    int lastWord = lineEnd;
    while (in.get(lastWord - 1) != ' ') {
      lastWord--;
    }
    int length = ReplyText.length(in, lastWord, lineEnd);
    int value = lineEnd + CRLF.length;
    int replyEnd = value + length + AFTER_VALUE.length;
    if (replyEnd <= end) {
      ReplyText.expect(in, value + length, replyEnd, AFTER_VALUE);
      reply.value(in, value, length);
    }
    return replyEnd;
  }

  private static boolean isError(ByteBuffer in, int from, int to) {
    for (byte[] error : ERRORS) {
      if (ReplyText.startsWith(in, from, to, error)) {
        return true;
      }
    }
    return false;
  }
}
