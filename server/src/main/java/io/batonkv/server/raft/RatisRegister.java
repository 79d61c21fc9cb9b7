package io.batonkv.server.raft;

import io.batonkv.server.log.DamagedFileException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A {@link Register} on an embedded Apache Ratis. A value may have up to 1,000,000 bytes. */
public final class RatisRegister implements Register {
  /** With its headers, a value fits in one of Ratis's buffers. */
  static final int MAX_VALUE_BYTES = 1_000_000;

  private static final long CONFIRM_TIMEOUT_MS = 2000;
  private static final long SET_VOTERS_TIMEOUT_MS = 30_000;

  /**
   * Where a register is kept, and whose it is.
   *
   * @param directory for the register alone, in one that exists
   * @param generation raised to start afresh when most voters are gone for good. What the directory
   *     holds of a lower one is deleted, and a lower one than it holds is refused
   * @param minElectionTimeout the maximum is 5/3 of it
   * @param longestPin a voter forgets a {@link #pin} when it stops, so its next start must outwait
   *     this
   */
  public record Settings(
      Path directory,
      long clusterId,
      long generation,
      long self,
      Duration minElectionTimeout,
      Duration longestPin) {
    public Settings {
      if (self == NONE) {
        throw new IllegalArgumentException("a node's id cannot be " + NONE);
      }
      if (minElectionTimeout.toMillis() < 10) {
        throw new IllegalArgumentException(
            "an election timeout of "
                + minElectionTimeout.toMillis()
                + " ms is below the least, 10 ms");
      }
    }

    /**
     * The measure of the waits that depose no leader, such as that for a start's first election.
     */
    Duration shortWait() {
      return Collections.min(List.of(minElectionTimeout, longestPin.dividedBy(2)));
    }
  }

  private final long self;
  private final RaftLifecycle lifecycle;
  private final TermCheck termCheck;

  private RatisRegister(
      Settings settings,
      RaftTransport transport,
      @Nullable Value initial,
      Consumer<Throwable> onFailure)
      throws IOException {
    self = settings.self();
    termCheck = new TermCheck(settings, transport);
    lifecycle =
        new RaftLifecycle(settings, GroupFile.establish(settings, initial), transport, onFailure);
    lifecycle.open();
  }

  /**
   * Makes this node the only voter of a new group, and blocks until it leads. If the directory
   * holds the group already, even half founded, this is {@link #open}.
   */
  public static RatisRegister found(
      Settings settings, RaftTransport transport, Value initial, Consumer<Throwable> onFailure)
      throws IOException {
    checkSize(initial);
    return new RatisRegister(settings, transport, initial, onFailure);
  }

  /**
   * Carries on from the directory, or else waits, with no thread, to be made a voter. Blocks, and a
   * sole voter leads on return.
   *
   * @param onFailure called at most once, on any thread, after which the register only refuses. It
   *     must not block, nor call {@link #close}
   * @throws DamagedFileException if a file is damaged or missing. What a crash leaves is mended
   */
  public static RatisRegister open(
      Settings settings, RaftTransport transport, Consumer<Throwable> onFailure)
      throws IOException {
    return new RatisRegister(settings, transport, null, onFailure);
  }

  /**
   * Answers what a peer gave to its {@link RaftTransport}. Never blocks, and keeps {@code request}.
   */
  public CompletableFuture<byte[]> handle(byte[] request) {
    return lifecycle.handle(request);
  }

  @Override
  public long leadingTerm() {
    RatisServer server = lifecycle.server();
    return server == null ? NONE : server.leadingTerm();
  }

  @Override
  public long leader() {
    RatisServer server = lifecycle.server();
    return server == null ? NONE : server.leader();
  }

  @Override
  public CompletableFuture<Value> confirm(long term) {
    return asLeader(
        term,
        server ->
            CompletableFuture.allOf(server.whenCurrent(), termCheck.confirm(term, server.quorum()))
                .thenCompose(confirmed -> asLeader(term, RatisRegister::appliedValue))
                .orTimeout(CONFIRM_TIMEOUT_MS, TimeUnit.MILLISECONDS));
  }

  @Override
  public CompletableFuture<Value> replace(long term, long expected, Value next) {
    try {
      checkSize(next);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
    return asLeader(
        term, server -> server.requests().append(RaftCommand.replace(term, expected, next)));
  }

  @Override
  public CompletableFuture<?> pin(long version, Set<Long> voters, long ns) {
    return lifecycle.pin(version, voters, ns);
  }

  @Override
  public Set<Long> voters() {
    return lifecycle.voters();
  }

  @Override
  public CompletableFuture<?> setVoters(Set<Long> voters) {
    if (voters.isEmpty() || voters.contains(NONE)) {
      return CompletableFuture.failedFuture(
          new IllegalArgumentException(voters + " cannot be the voters"));
    }
    return asLeader(
        leadingTerm(),
        server ->
            new VoterChange(server, termCheck, self, voters)
                .run()
                .orTimeout(SET_VOTERS_TIMEOUT_MS, TimeUnit.MILLISECONDS));
  }

  @Override
  public CompletableFuture<?> handOver(long node) {
    return asLeader(leadingTerm(), server -> server.requests().handOver(node));
  }

  @Override
  public void campaign() {
    lifecycle.campaign();
  }

  @Override
  public void close() throws IOException {
    lifecycle.close();
  }

  private <T> CompletableFuture<T> asLeader(
      long term, Function<RatisServer, CompletableFuture<T>> action) {
    RatisServer server = lifecycle.server();
    if (server == null || term == NONE || server.leadingTerm() != term) {
      return CompletableFuture.failedFuture(
          new IOException(
              "node "
                  + RaftIds.name(self)
                  + " does not lead"
                  + (term == NONE ? "" : " in term " + term)));
    }
    return action.apply(server);
  }

  private static CompletableFuture<Value> appliedValue(RatisServer leader) {
    // The founder sets a value before it can add a voter, so every leader has one.
    return CompletableFuture.completedFuture(Objects.requireNonNull(leader.machine().value()));
  }

  private static void checkSize(Value value) throws IOException {
    if (value.bytes().length > MAX_VALUE_BYTES) {
      throw new IOException(
          "a value of "
              + value.bytes().length
              + " bytes exceeds the register's "
              + MAX_VALUE_BYTES);
    }
  }
}
