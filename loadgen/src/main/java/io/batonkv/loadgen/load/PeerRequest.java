package io.batonkv.loadgen.load;

import static io.batonkv.loadgen.load.PeerProtocol.CRLF;
import static java.util.Objects.requireNonNull;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One request to a peer, and its reply. On the wire it is a line, and a PUT's value and CR LF. */
class PeerRequest extends TargetCall {
  /** Ample for a command, a key of {@link Keys#BYTES} and two lengths. */
  private static final int LINE_BYTES = 128;

  /** The one after it on its link. */
  @Nullable PeerRequest next;

  long deadlineNs;

  final Runnable listener;
  final ByteBuffer line;

  private final PeerTarget target;
  private @Nullable RespTransfer transfers;
  private @Nullable ByteBuffer value;

  PeerRequest(PeerTarget target, Runnable listener) {
    this(target, listener, LINE_BYTES);
  }

  PeerRequest(PeerTarget target, Runnable listener, int lineBytes) {
    line = ByteBuffer.allocate(lineBytes);
    this.target = target;
    this.listener = listener;
  }

  @Override
  void get(int client, ByteBuffer key) {
    value = null;
    target.protocol.writeGet(line.clear(), key);
    target.link(client).submit(this);
  }

  @Override
  void put(int client, ByteBuffer key, ByteBuffer value) {
    this.value = value;
    target.protocol.writePut(line.clear(), key, value.remaining());
    target.link(client).submit(this);
  }

  @Override
  void transfer(int client, Transfer transfer) {
    if (transfers == null) {
      transfers = new RespTransfer(target, transfer, this::onTransferred);
    }
    transfers.start(target.link(client));
  }

  private void onTransferred() {
    error = requireNonNull(transfers).error;
    listener.run();
  }

  /** Takes its reply, as {@link PeerProtocol#read} says. */
  int read(ByteBuffer in, int at, int end) throws ProtocolException {
    return target.protocol.read(in, at, end, this);
  }

  boolean isPut() {
    return value != null;
  }

  int wireBytes() {
    return line.position() + (value == null ? 0 : value.remaining() + CRLF.length);
  }

  /** Copies as much as fits of the request, less its first {@code sent} bytes. */
  void copyTo(ByteBuffer out, int sent) {
    copy(line.array(), line.position(), sent, out);
    if (value != null) {
      int from = Math.max(0, sent - line.position());
      int bytes = Math.min(value.remaining() - from, out.remaining());
      if (bytes > 0) {
        out.put(out.position(), value, value.position() + from, bytes);
        out.position(out.position() + bytes);
      }
      copy(CRLF, CRLF.length, Math.max(0, from - value.remaining()), out);
    }
  }

  private static void copy(byte[] part, int length, int from, ByteBuffer out) {
    if (from < length) {
      out.put(part, from, Math.min(length - from, out.remaining()));
    }
  }

  /** The reply has been filled in. */
  void finish() {
    if (value == null && error == null) {
      target.gets++;
    }
    listener.run();
  }
}
