package io.batonkv.server.resp;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client's socket, with the bytes that have come and those that are to go.
 *
 * <p>A client that does not read is pushed back: first its commands wait, and then its bytes are
 * left in the socket. Both come late, because many clients send a whole pipeline before they read.
 */
final class RespConnection implements CommandClient.Flow {
  private static final Logger LOG = LoggerFactory.getLogger(RespConnection.class);

  private static final int READ_BYTES = 16 << 10;
  private static final int MAX_UNSENT_BYTES = 16 << 20;
  private static final int MAX_UNREAD_BYTES = 16 << 20;

  /** The longest command before AUTH. It is so short that strangers need no shared memory. */
  private static final int MAX_STRANGER_BYTES = 20 << 10;

  /** So many bytes of replies leave at once, without waiting for the end of the pass. */
  private static final int PROMPT_BYTES = 256 << 10;

  /** After so many, the worker's other clients have their turn. */
  private static final int COMMANDS_PER_TURN = 2048;

  private static final long RETRY_NS = MILLISECONDS.toNanos(5);
  private static final long LOGIN_NS = SECONDS.toNanos(30);
  private static final long LINGER_NS = SECONDS.toNanos(2);

  // One that holds shared memory which others want must move so many bytes in so much time.
  private static final int PROGRESS_BYTES = 64 << 10;
  private static final long STALL_NS = SECONDS.toNanos(2);

  private enum State {
    OPEN,
    /** It takes no more commands, and is sending its last replies. */
    ENDING,
    /**
     * It drops what still comes. To close now would reset the connection, and lose those replies.
     */
    LINGERING,
    /**
     * Its socket is closed. It keeps its memory and its place until its calls have been answered.
     */
    DRAINING,
    CLOSED
  }

  private final RespWorker worker;
  private final Loop loop;
  private final SocketStream socket;
  private final RespParser parser = new RespParser();
  private final ByteQueue in;
  private final ByteQueue out;
  private final CommandClient client;
  private final CommandOrder commands;
  private final ConnectionMemory.Share memory;
  private final Deferred advance = new Deferred(this::advance);
  private final Timer retry = new Timer(this::retry);
  private final Timer stallCheck = new Timer(this::checkStall);
  private final Timer deadline = new Timer(this::onDeadline);

  private State state = State.OPEN;

  /** Whether the bytes at hand are no whole command. */
  private boolean hungry = true;

  /** Follows the replies to the commands that came before the bad bytes. */
  private @Nullable String lastError;

  /** Whether it has one of the places that {@code --max-links} allows. */
  private boolean admitted;

  private boolean inputEnded;
  private boolean socketFull;
  private boolean shortOfMemory;
  private long movedBytes;

  /** For how many of the next commands the store has fetched ahead. */
  private int prefetched;

  RespConnection(RespWorker worker, SocketStream socket, long id) {
    this.worker = worker;
    this.socket = socket;
    loop = worker.loop;
    in = new ByteQueue(loop.buffers());
    client = new CommandClient(worker, this, id, socket.peer());
    out = client.out.bytes;
    commands = new CommandOrder(client);
    memory = worker.memory.new Share();
  }

  void start() {
    worker.node.stats().clients().add(client.usage);
    try {
      socket.register(worker.thread, this::onReady);
    } catch (IOException e) {
      fail(e);
      return;
    }
    onLoginChanged(0);
    advance();
  }

  boolean isRevoked() {
    return client.isRevoked();
  }

  /** The reply to the command that changed it begins so far into those that are unsent. */
  private void onLoginChanged(int replyStart) {
    if (client.authenticated && !admitted) {
      admitted = worker.tryAdmit();
      if (!admitted) {
        // In place of the OK to its AUTH, if it has sent one.
        out.truncate(replyStart);
        lastError = "ERR max number of clients reached";
        client.quitting = true;
      }
    }
    if (client.authenticated && admitted) {
      worker.strangers.remove(this);
    } else {
      worker.strangers.add(this);
      loop.schedule(deadline, loop.nowNs() + LOGIN_NS);
    }
  }

  @Override
  public boolean affords(long bytes) {
    if (isClosed()) {
      resume();
      return false;
    } else if (!client.authenticated
        || memory.tryGrowTo(heldBytes() + bytes)
        || (!socketFull && memory.tryOverdraw())) {
      return true;
    }
    shortOfMemory = true;
    if (!socketFull) {
      worker.memory.noteWanted(loop.nowNs());
      // The time that it waits for the node is not held against its client.
      loop.schedule(stallCheck, loop.nowNs() + STALL_NS);
    }
    if (!retry.isScheduled()) {
      loop.schedule(retry, loop.nowNs() + RETRY_NS);
    }
    return false;
  }

  @Override
  public void resume() {
    loop.defer(advance);
  }

  /** Commands that are under way may still take effect. */
  void close() {
    if (!isClosed()) {
      state = State.DRAINING;
      socket.close();
      List.of(retry, stallCheck, deadline).forEach(loop::cancel);
      in.clear();
      out.clear();
      worker.node.stats().clients().remove(client.usage);
    }
    // Work that ran out of heap may never report its end.
    if (state == State.DRAINING && (client.heapFull || !commands.awaitsAnswers())) {
      state = State.CLOSED;
      memory.shrinkTo(0);
      worker.onClosed(this, admitted);
    }
  }

  private boolean isClosed() {
    return state == State.DRAINING || state == State.CLOSED;
  }

  private void onReady(boolean readable, boolean writable) {
    socketFull &= !writable;
    try {
      if (readable) {
        read();
      }
    } catch (IOException | OutOfMemoryError e) {
      fail(e);
    }
    // The replies leave now, so that their client works while the next connection is served.
    advance();
  }

  private void retry() {
    shortOfMemory = false;
    resume();
  }

  private void advance() {
    if (isClosed()) {
      close();
      return;
    } else if (client.heapFull) {
      closeForHeap();
      return;
    }
    try {
      serve();
      boolean wasBackedUp = isBackedUp();
      write();
      if (wasBackedUp && !isBackedUp()) {
        loop.schedule(retry, loop.nowNs());
      }
      if (state == State.ENDING && out.size() == 0 && !socketFull) {
        socket.shutdownOutput();
        state = State.LINGERING;
        in.clear();
        loop.schedule(deadline, loop.nowNs() + LINGER_NS);
      }
      if (state == State.LINGERING && inputEnded) {
        close();
      } else {
        settleMemory();
        socket.watch(wantsInput(), socketFull);
      }
    } catch (IOException | OutOfMemoryError e) {
      fail(e);
    }
  }

  private void read() throws IOException {
    int missing = Math.max(0, parser.length() - in.size());
    // One that has the memory for a long word must need no more to finish it.
    if (!wantsInput() || !affords(missing > 0 ? 0 : READ_BYTES)) {
      return;
    }
    ByteBuffer buffer = worker.socketBuffer;
    int count =
        socket.read(
            buffer.clear().limit(Math.min(Math.max(missing, READ_BYTES), buffer.capacity())));
    inputEnded = count < 0;
    if (count > 0 && state == State.OPEN) {
      in.reserve(Math.max(missing, count));
      in.append(buffer, 0, count);
      movedBytes += count;
    }
  }

  private boolean wantsInput() {
    if (inputEnded || shortOfMemory) {
      return false;
    }
    int ahead = socketFull && client.authenticated ? MAX_UNREAD_BYTES : READ_BYTES;
    return state != State.OPEN || hungry || in.size() < ahead;
  }

  private void serve() throws IOException {
    int taken = 0;
    while (state == State.OPEN && !client.quitting && takeCommand()) {
      if (out.size() >= PROMPT_BYTES) {
        write();
      }
      if (++taken == COMMANDS_PER_TURN) {
        loop.schedule(retry, loop.nowNs());
        break;
      }
    }
    if (!isBackedUp()) {
      commands.proceed();
    }
    if (state == State.OPEN && (client.quitting || (inputEnded && hungry)) && commands.isIdle()) {
      if (lastError != null) {
        client.out.error(lastError);
      }
      state = State.ENDING;
    }
  }

  private boolean takeCommand() {
    try {
      hungry =
          in.size() == 0
              || !parser.parse(
                  in.buffer().array(), in.head(), in.head() + in.size(), client.authenticated);
      if (!client.authenticated
          && Math.max(parser.length(), hungry ? in.size() : 0) > MAX_STRANGER_BYTES) {
        throw new ProtocolException(
            "a command of more than " + MAX_STRANGER_BYTES + " bytes before AUTH");
      }
    } catch (ProtocolException e) {
      lastError = "ERR Protocol error: " + e.getMessage();
      client.quitting = true;
      hungry = false;
      parser.reset();
      return false;
    }
    if (!hungry && prefetched == 0 && in.size() > parser.length()) {
      prefetched = worker.direct.prefetch(in);
    }
    RespArguments words = parser.arguments();
    boolean wasAuthenticated = client.authenticated;
    int replyStart = out.size();
    if (hungry || isBackedUp() || (words.count() > 0 && !commands.take(words))) {
      return false;
    }
    if (wasAuthenticated != client.authenticated) {
      onLoginChanged(replyStart);
    }
    client.usage.onRequest(parser.length(), client.tookWrite);
    client.tookWrite = false;
    in.skip(parser.length());
    prefetched = Math.max(0, prefetched - 1);
    parser.reset();
    return true;
  }

  /** Whether its commands must wait until the client has read some replies. */
  private boolean isBackedUp() {
    return out.size() > READ_BYTES
        && (!client.authenticated || out.size() >= MAX_UNSENT_BYTES || !affords(0));
  }

  private void write() throws IOException {
    ByteBuffer buffer = worker.socketBuffer;
    while (out.size() > 0 && !socketFull) {
      int length = Math.min(out.size(), buffer.capacity());
      int count =
          socket.write(buffer.clear().put(0, out.buffer(), out.head(), length).limit(length));
      out.skip(count);
      client.usage.onReply(count);
      movedBytes += count;
      socketFull = count < length || socket.unsentBytes() > 0;
    }
  }

  private long heldBytes() {
    return (long) Math.max(in.size(), parser.length()) + out.size() + commands.heldBytes();
  }

  private void settleMemory() {
    if (memory.isEmpty()) {
      loop.cancel(stallCheck);
      return;
    }
    memory.shrinkTo(heldBytes());
    out.trim();
    if (parser.length() <= in.size()) {
      in.trim();
    }
    if (!memory.isEmpty() && (movedBytes >= PROGRESS_BYTES || !stallCheck.isScheduled())) {
      movedBytes = 0;
      loop.schedule(stallCheck, loop.nowNs() + STALL_NS);
    }
  }

  private void checkStall() {
    long nowNs = loop.nowNs();
    boolean awaitsCluster = !commands.isIdle() && !socketFull;
    if (!memory.isEmpty()
        && !awaitsCluster
        && worker.memory.wasWantedSince(nowNs - STALL_NS / 10)) {
      LOG.warn(
          "closed the connection from {}: it sat on {} bytes that others need",
          client.usage.address(),
          heldBytes());
      close();
    } else if (!memory.isEmpty()) {
      loop.schedule(stallCheck, nowNs + STALL_NS / 10);
    }
  }

  private void onDeadline() {
    if (state == State.LINGERING || !client.authenticated) {
      close();
    }
  }

  private void fail(Throwable cause) {
    if (cause instanceof OutOfMemoryError) {
      closeForHeap();
    } else {
      close();
    }
  }

  private void closeForHeap() {
    LOG.warn("closed the connection from {}: the heap is full; raise -Xmx", client.usage.address());
    client.heapFull = true;
    close();
  }
}
