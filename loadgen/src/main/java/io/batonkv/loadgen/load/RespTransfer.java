package io.batonkv.loadgen.load;

import static io.batonkv.loadgen.load.PeerProtocol.CRLF;
import static io.batonkv.loadgen.load.PeerProtocol.INCOMPLETE;
import static io.batonkv.loadgen.load.PeerProtocol.ascii;
import static java.util.Objects.requireNonNull;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A transfer on Valkey or Redis, in two round trips: WATCH with MGET, and then MULTI with MSET and
 * EXEC. After a conflict it begins again. A WATCH belongs to its connection, so a link has at most
 * one transfer in flight, and an error reply ends the connection.
 */
final class RespTransfer extends PeerRequest {
  private static final int BYTES_BESIDE_VALUES = 256;

  private static final byte[] WATCH = ascii("*3\r\n$5\r\nWATCH\r\n");
  private static final byte[] MGET = ascii("*3\r\n$4\r\nMGET\r\n");
  private static final byte[] MULTI_MSET = ascii("*1\r\n$5\r\nMULTI\r\n*5\r\n$4\r\nMSET\r\n");
  private static final byte[] EXEC = ascii("*1\r\n$4\r\nEXEC\r\n");

  private static final byte[] OK = ascii("+OK");
  private static final byte[] QUEUED = ascii("+QUEUED");
  private static final byte[] TWO_VALUES = ascii("*2");
  private static final byte[] ONE_RESULT = ascii("*1");
  private static final byte[] NO_VALUE = ascii("$-1");
  private static final byte[] CONFLICT = ascii("*-1");

  private enum Step {
    READING,
    COMMITTING,
    CONFLICTED
  }

  private final Transfer transfer;
  private @Nullable PeerLink link;
  private Step step = Step.READING;

  RespTransfer(PeerTarget target, Transfer transfer, Runnable listener) {
    super(target, listener, BYTES_BESIDE_VALUES + 2 * transfer.from.newValue.length);
    this.transfer = transfer;
  }

  void start(PeerLink link) {
    this.link = link;
    step = Step.READING;
    setNoValue(true);
    line.clear();
    putKeys(WATCH);
    putKeys(MGET);
    link.submit(this);
  }

  @Override
  int read(ByteBuffer in, int at, int end) throws ProtocolException {
    int next = skip(in, at, end, OK);
    if (step == Step.READING) {
      next = skip(in, next, end, TWO_VALUES);
      return readValue(in, readValue(in, next, end, transfer.from), end, transfer.to);
    }
    next = skip(in, next, end, QUEUED);
    if (!PeerProtocol.startsWith(in, next, end, CONFLICT)) {
      return skip(in, skip(in, next, end, ONE_RESULT), end, OK);
    }
    step = Step.CONFLICTED;
    return skip(in, next, end, CONFLICT);
  }

  @Override
  void finish() {
    if (error != null || step == Step.COMMITTING) {
      listener.run();
    } else if (step == Step.CONFLICTED) {
      start(requireNonNull(link));
    } else {
      step = Step.COMMITTING;
      line.clear().put(MULTI_MSET);
      putString(transfer.from.key);
      putString(transfer.from.newValue);
      putString(transfer.to.key);
      putString(transfer.to.newValue);
      line.put(EXEC);
      requireNonNull(link).submit(this);
    }
  }

  private void putKeys(byte[] command) {
    line.put(command);
    putString(transfer.from.key);
    putString(transfer.to.key);
  }

  private void putString(byte[] bytes) {
    PeerProtocol.putNumber(line.put((byte) '$'), bytes.length).put(CRLF).put(bytes).put(CRLF);
  }

  /** This and the next method return a place beyond {@code end} if more must arrive first. */
  private static int skip(ByteBuffer in, int at, int end, byte[] expected)
      throws ProtocolException {
    int lineEnd = PeerProtocol.lineEnd(in, at, end);
    if (lineEnd == INCOMPLETE) {
      return Math.max(at, end + 1);
    }
    if (!PeerProtocol.is(in, at, lineEnd, expected)) {
      throw new ProtocolException("a transfer was answered " + PeerProtocol.quote(in, at, lineEnd));
    }
    return lineEnd + CRLF.length;
  }

  private static int readValue(ByteBuffer in, int at, int end, Transfer.Account account)
      throws ProtocolException {
    int lineEnd = PeerProtocol.lineEnd(in, at, end);
    if (lineEnd == INCOMPLETE) {
      return Math.max(at, end + 1);
    }
    if (PeerProtocol.is(in, at, lineEnd, NO_VALUE)) {
      throw new ProtocolException(account.complaint());
    }
    int length = PeerProtocol.length(in, at + 1, lineEnd);
    int value = lineEnd + CRLF.length;
    int next = value + length + CRLF.length;
    if (next <= end && !account.accept(in, value, length)) {
      throw new ProtocolException(account.complaint());
    }
    return next;
  }
}
