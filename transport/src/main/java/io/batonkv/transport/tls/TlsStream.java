package io.batonkv.transport.tls;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.cert.CertificateException;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * A socket's bytes through TLS. Between calls it keeps only fragments, so an idle one holds no
 * buffer: part of a record, what its reader had no room for, and what the socket did not take.
 */
public final class TlsStream extends SocketStream {
  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  /** The largest record, with room for whatever the JDK expects to add to it. */
  private static final int RECORD_BYTES = 17 << 10;

  /** The most that goes to or from the socket at once, which is the largest pooled buffer. */
  private static final int BATCH_BYTES = 64 << 10;

  /** It reads this much more than it is asked for, so that records' headers cost no second call. */
  private static final int READ_AHEAD_BYTES = 1 << 10;

  /** A peer earns a record that has no data with so many bytes of data, and starts with 64. */
  private static final int BYTES_FOR_EMPTY_RECORD = 4 << 10;

  private static final int MAX_ALLOWANCE_BYTES = 64 * BYTES_FOR_EMPTY_RECORD;

  private final SSLEngine engine;
  private final Timer recheck = new Timer(this::recheck);
  private final ByteQueue received;
  private final ByteQueue opened;
  private final ByteQueue sealed;
  private Loop loop;
  private @Nullable Listener listener;
  private @Nullable IOException failure;
  private int allowanceBytes = MAX_ALLOWANCE_BYTES;
  private boolean reads;
  private boolean writes;
  private boolean inputEnded;

  TlsStream(Loop loop, SocketChannel socket, SSLEngine engine) {
    super(socket);
    this.loop = loop;
    this.engine = engine;
    received = new ByteQueue(loop.buffers());
    opened = new ByteQueue(loop.buffers());
    sealed = new ByteQueue(loop.buffers());
  }

  /** The certificate that the node showed. Through a relay, the two ends see different ones. */
  public byte[] nodeCertificate() throws IOException {
    SSLSession session = engine.getSession();
    try {
      return (engine.getUseClientMode()
              ? session.getPeerCertificates()
              : session.getLocalCertificates())
          [0].getEncoded();
    } catch (CertificateException e) {
      throw new SSLException(e);
    }
  }

  @Override
  public void register(LoopThread thread, Listener listener) throws IOException {
    this.listener = listener;
    loop = thread.loop();
    List.of(received, opened, sealed).forEach(queue -> queue.borrowFrom(loop.buffers()));
    super.register(thread, this::onSocketReady);
    watch(false, false);
  }

  @Override
  public void unregister() {
    loop.cancel(recheck);
    super.unregister();
  }

  @Override
  public void watch(boolean reads, boolean writes) {
    this.reads = reads;
    this.writes = writes;
    super.watch(reads, writes || sealed.size() > 0);
    // The selector knows nothing of what has already left the socket.
    if (reads && hasInput() && !recheck.isScheduled()) {
      loop.schedule(recheck, loop.nowNs());
    }
  }

  @Override
  public int read(ByteBuffer into) throws IOException {
    int start = into.position();
    drainOpened(into);
    openInto(into);
    if (into.hasRemaining() && receive(into.remaining())) {
      openInto(into);
    }
    received.trim();
    opened.trim();
    watch(reads, writes);
    int count = into.position() - start;
    return count == 0 && inputEnded && opened.size() == 0 && !hasRecord() ? -1 : count;
  }

  @Override
  public int write(ByteBuffer from) throws IOException {
    int start = from.position();
    while (send() && from.hasRemaining()) {
      sealed.reserve(from.remaining() < RECORD_BYTES - READ_AHEAD_BYTES ? 0 : BATCH_BYTES);
      do {
        seal(from);
      } while (from.hasRemaining() && sealed.size() <= BATCH_BYTES - RECORD_BYTES);
    }
    if (sealed.size() > 0) {
      sealed.trim();
      watch(reads, writes);
    }
    return from.position() - start;
  }

  @Override
  public int unsentBytes() {
    return sealed.size();
  }

  @Override
  public void shutdownOutput() throws IOException {
    engine.closeOutbound();
    seal(NOTHING);
    send();
    watch(reads, writes);
  }

  /** Baton's frames show where they end, so a stream that is cut short deceives nobody. */
  @Override
  public void close() {
    loop.cancel(recheck);
    List.of(received, opened, sealed).forEach(ByteQueue::clear);
    super.close();
  }

  /** Makes one record, of the handshake if that has any to send, and otherwise of these bytes. */
  void seal(ByteBuffer from) throws SSLException {
    SSLEngineResult result = engine.wrap(from, sealed.room(RECORD_BYTES));
    sealed.commit(result.bytesProduced());
    if (result.bytesProduced() == 0 && from.hasRemaining()) {
      throw new SSLException("the TLS session takes no more bytes: " + result.getStatus());
    }
  }

  /** Returns whether the socket has taken every record. */
  boolean send() throws IOException {
    if (failure != null) {
      throw failure;
    } else if (sealed.size() > 0) {
      sealed.skip(socket.write(sealed.buffer().slice(sealed.head(), sealed.size())));
      if (sealed.size() == 0 && engine.isOutboundDone()) {
        socket.shutdownOutput();
      }
    }
    return sealed.size() == 0;
  }

  /** Reads the socket once, and returns whether anything came. */
  boolean receive(int wantedBytes) throws IOException {
    int count =
        socket.read(
            received.room(Math.min(wantedBytes + READ_AHEAD_BYTES, BATCH_BYTES - received.size())));
    received.commit(Math.max(0, count));
    inputEnded |= count < 0;
    return count > 0;
  }

  /** Opens one record, if a whole one has come. What does not fit {@code into} is kept. */
  boolean open(ByteBuffer into) throws SSLException {
    if (received.size() == 0) {
      return false;
    }
    ByteBuffer records = received.buffer().slice(received.head(), received.size());
    SSLEngineResult result = engine.unwrap(records, into);
    if (result.getStatus() == SSLEngineResult.Status.BUFFER_OVERFLOW) {
      result = engine.unwrap(records, opened.room(RECORD_BYTES));
      opened.commit(result.bytesProduced());
    }
    if (result.getStatus() == SSLEngineResult.Status.BUFFER_OVERFLOW) {
      throw new SSLException("a TLS record of more than " + RECORD_BYTES + " bytes");
    }
    if (result.bytesConsumed() > 0) {
      charge(result.bytesProduced());
    }
    inputEnded |= engine.isInboundDone();
    received.skip(engine.isInboundDone() ? received.size() : result.bytesConsumed());
    return result.bytesConsumed() > 0;
  }

  boolean hasInputEnded() {
    return inputEnded;
  }

  /**
   * Records with no data, such as warnings and new keys, could otherwise keep a loop busy for ever.
   */
  private void charge(int dataBytes) throws SSLException {
    allowanceBytes =
        dataBytes == 0
            ? allowanceBytes - BYTES_FOR_EMPTY_RECORD
            : Math.min(MAX_ALLOWANCE_BYTES, allowanceBytes + dataBytes);
    if (allowanceBytes < 0) {
      throw new SSLException("too many TLS records that carry no data");
    }
  }

  private void openInto(ByteBuffer into) throws IOException {
    while (into.hasRemaining() && open(into)) {
      drainOpened(into);
      answerPeer();
    }
  }

  private void drainOpened(ByteBuffer into) {
    int count = Math.min(opened.size(), into.remaining());
    if (count > 0) {
      opened.moveTo(into, into.position(), count);
      into.position(into.position() + count);
    }
  }

  /** After the handshake a peer still sends tickets, and asks for new keys. */
  private void answerPeer() throws IOException {
    TlsHandshake.runTasks(engine);
    if (engine.getHandshakeStatus() == HandshakeStatus.NEED_WRAP) {
      seal(NOTHING);
      if (!send() && sealed.size() > 2 * BATCH_BYTES) {
        throw new SSLException("the peer asks for new keys, and does not read the answers");
      }
    }
  }

  private boolean hasInput() {
    return opened.size() > 0 || hasRecord() || inputEnded;
  }

  /** A record's header is five bytes, and ends with the length of the rest, big-endian. */
  private boolean hasRecord() {
    return received.size() >= 5
        && received.size() - 5
            >= Short.toUnsignedInt(
                Short.reverseBytes(received.buffer().getShort(received.head() + 3)));
  }

  private void onSocketReady(boolean readable, boolean writable) {
    boolean drained = false;
    try {
      drained = writable && send();
    } catch (IOException e) {
      // The listener meets this, or the socket's end, in its next call.
      failure = e;
      drained = true;
      sealed.clear();
    }
    if (drained) {
      watch(reads, writes);
    }
    if (readable || (drained && writes)) {
      requireNonNull(listener).onReady(readable, drained && writes);
    }
  }

  private void recheck() {
    if (reads && hasInput() && socket.isOpen()) {
      requireNonNull(listener).onReady(true, false);
    }
  }
}
