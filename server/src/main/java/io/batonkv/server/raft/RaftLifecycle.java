package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.jspecify.annotations.Nullable;

/**
 * Starts and stops this node's Ratis server, which runs only while it is needed: from the first
 * request of a peer, or from the start if there is a log, until the node is removed from the
 * voters. One thread starts it, gives it requests, watches it and stops it.
 */
final class RaftLifecycle {
  private static final long WATCH_EVERY_MS = 500;
  private static final int MAX_WATCHES_WITH_UNSTORED_TERM = 20;

  /** A parsed request of a peer. */
  private interface PeerRequest {
    byte[] to(RatisServer server) throws IOException;
  }

  private final Settings settings;
  private final GroupFile groupFile;
  private final RaftTransport transport;
  private final Consumer<Throwable> onFailure;
  private final VersionPin pin;
  private final SerialExecutor inbound = new SerialExecutor("baton-raft-in");
  private final SerialExecutor outbound = new SerialExecutor("baton-raft-out");
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  private volatile @Nullable RatisServer server;
  private volatile Set<Long> votersAtRemoval = Set.of();
  private volatile boolean opened;
  private volatile boolean closed;

  RaftLifecycle(
      Settings settings,
      GroupFile groupFile,
      RaftTransport transport,
      Consumer<Throwable> onFailure) {
    this.settings = settings;
    this.groupFile = groupFile;
    this.transport = transport;
    this.onFailure = onFailure;
    pin = new VersionPin(settings);
  }

  /** Blocks until a sole voter leads. A failure until then is thrown, and not reported. */
  void open() throws IOException {
    try {
      if (!groupFile.isUnused()) {
        leadIfAlone(Futures.await(inbound.submit(this::start)));
      }
      opened = true;
      checkUsable();
    } catch (IOException e) {
      close();
      throw failure.get() == null
          ? e
          : Futures.asIoException(Objects.requireNonNull(failure.get()));
    }
  }

  /** The server, if one runs and can be trusted. */
  @Nullable RatisServer server() {
    return isUsable() ? server : null;
  }

  Set<Long> voters() {
    RatisServer running = server;
    return running == null ? votersAtRemoval : running.machine().voters();
  }

  CompletableFuture<?> pin(long version, Set<Long> voters, long ns) {
    return pin.ask(transport, version, voters, ns);
  }

  void campaign() {
    RatisServer running = server();
    if (running != null) {
      long term = running.term();
      var unused = inbound.offer(() -> running.campaignAfter(term));
    }
  }

  CompletableFuture<byte[]> handle(byte[] request) {
    RaftEnvelope.Kind kind;
    try {
      kind = RaftEnvelope.check(settings, request);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
    RatisServer running = server();
    if (kind == RaftEnvelope.Kind.TERM && running != null && running.isAlive()) {
      pin.onLeaderHeard();
      // Leases wait for this answer, so it does not queue behind the disk.
      return CompletableFuture.completedFuture(TermCheck.answer(running.term()));
    } else if (kind == RaftEnvelope.Kind.PIN
        && (running == null || (running.leader() != Register.NONE && !pin.missesLeader()))) {
      return CompletableFuture.failedFuture(new IOException("this node misses no leader"));
    }
    return inbound.offer(() -> parse(kind, RaftEnvelope.body(request)).to(startIfStopped()));
  }

  synchronized void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    CompletableFuture<Boolean> stopped = inbound.submit(this::stop);
    inbound.close();
    outbound.close();
    Futures.await(stopped);
  }

  private PeerRequest parse(RaftEnvelope.Kind kind, ByteBuffer body) throws IOException {
    return switch (kind) {
      case TERM -> to -> TermCheck.answer(to.term());
      case PIN -> to -> pin.promise(to, body);
      case REQUEST_VOTE -> {
        RequestVoteRequestProto request = RequestVoteRequestProto.parseFrom(body);
        yield to -> to.requestVote(request);
      }
      case APPEND_ENTRIES -> {
        AppendEntriesRequestProto request = AppendEntriesRequestProto.parseFrom(body);
        yield to -> {
          pin.admit(request);
          return to.appendEntries(request, this::isUsable);
        };
      }
      case INSTALL_SNAPSHOT -> {
        InstallSnapshotRequestProto request = InstallSnapshotRequestProto.parseFrom(body);
        yield to -> {
          pin.onLeaderHeard();
          pin.checkReleased();
          return to.installSnapshot(request);
        };
      }
      case START_ELECTION -> {
        StartLeaderElectionRequestProto request = StartLeaderElectionRequestProto.parseFrom(body);
        yield to -> to.startElection(request);
      }
    };
  }

  private RatisServer startIfStopped() throws IOException {
    checkUsable();
    try {
      clearIfStopped();
      RatisServer running = server;
      return running != null ? running : start();
    } catch (IOException | RuntimeException e) {
      fail(e);
      throw e;
    }
  }

  private RatisServer start() throws IOException {
    RatisServer started =
        new RatisServer(settings, groupFile, transport, outbound, this::failUnlessLeaving);
    server = started;
    watchLater(started, started.term(), 0);
    return started;
  }

  /** Returns whether a server ran. */
  private boolean stop() throws IOException {
    RatisServer running = server;
    if (running == null) {
      return false;
    }
    try {
      running.close();
    } finally {
      server = null;
    }
    return true;
  }

  private void leadIfAlone(RatisServer started) throws IOException {
    if (!started.quorum().all().equals(Set.of(settings.self()))) {
      return;
    }
    // Neither wait has a time-out, which would stop a node only because its host is busy. The watch
    // ends them if Ratis stops or cannot store its term.
    while (started.leadingTerm() == Register.NONE) {
      checkUsable();
      LockSupport.parkNanos(1_000_000);
      if (Thread.currentThread().isInterrupted()) {
        throw new InterruptedIOException("interrupted while waiting to lead");
      }
    }
    Value seed = groupFile.seed();
    if (seed != null && started.machine().value() == null) {
      Futures.await(
          started.requests().appendPatiently(RaftCommand.seed(seed)),
          () -> isUsable() && started.isAlive());
    }
  }

  private void clearIfStopped() throws IOException {
    RatisServer running = server;
    if (running == null || running.isAlive()) {
      return;
    }
    if (!running.wasRemoved()) {
      throw new IOException(
          "the Raft server stopped by itself; check the disk of " + settings.directory());
    }
    votersAtRemoval =
        running.machine().voters().stream()
            .filter(node -> node != settings.self())
            .collect(Collectors.toUnmodifiableSet());
    stop();
  }

  private void watchLater(RatisServer watched, long term, int unstoredWatches) {
    CompletableFuture.delayedExecutor(WATCH_EVERY_MS, TimeUnit.MILLISECONDS, Runnable::run)
        .execute(
            () -> {
              var unused = inbound.submit(() -> watch(watched, term, unstoredWatches));
            });
  }

  /**
   * Ratis tells nobody when it closes itself or cannot store a term. Returns whether the watch goes
   * on.
   */
  private boolean watch(RatisServer watched, long lastTerm, int unstoredWatches) {
    try {
      if (isUsable()) {
        clearIfStopped();
      }
      if (!watched.equals(server())) {
        return false;
      }
      watched.checkAndMarkFiles();
      int unstored = watched.storedTerm() < lastTerm ? unstoredWatches + 1 : 0;
      if (unstored > MAX_WATCHES_WITH_UNSTORED_TERM) {
        throw new IOException(
            "Raft term "
                + lastTerm
                + " could not be stored; check the disk of "
                + settings.directory());
      }
      watchLater(watched, watched.term(), unstored);
      return true;
    } catch (IOException | RuntimeException e) {
      fail(e);
      return false;
    }
  }

  /** The threads of a server that closes on its removal may trip over each other. */
  private void failUnlessLeaving(Throwable cause) {
    RatisServer running = server;
    if (running == null || running.isAlive() || !running.wasRemoved()) {
      fail(cause);
    }
  }

  private void fail(Throwable cause) {
    if (!closed && failure.compareAndSet(null, cause)) {
      // A leader that went on sending heartbeats would keep the others from electing a sound one.
      var unused = inbound.submit(this::stop);
      if (opened) {
        onFailure.accept(cause);
      }
    }
  }

  private boolean isUsable() {
    return !closed && failure.get() == null;
  }

  private void checkUsable() throws IOException {
    if (!isUsable()) {
      throw new IOException(
          closed ? "the register is closed" : "the register has failed", failure.get());
    }
  }
}
