package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Confirms that a leader still leads, by asking the voters for their present term. If a majority is
 * still in the leader's term, no later leader had been elected when the question was put. This is
 * the round of Raft's ReadIndex.
 *
 * <p>Ratis 3.3.0's own ReadIndex cannot replace it, because it keeps one round for each commit
 * index and not for each read ({@code ReadIndexHeartbeats}). Once an index has been confirmed,
 * every read of it is answered with no round at all, even by a leader that has since been deposed.
 * A read may also join a round that began before it. The map seldom changes, so nearly every lease
 * would be given unconfirmed.
 */
final class TermCheck {
  private final Settings settings;
  private final RaftTransport transport;

  TermCheck(Settings settings, RaftTransport transport) {
    this.settings = settings;
    this.transport = transport;
  }

  static byte[] answer(long term) {
    return ByteBuffer.allocate(Long.BYTES).putLong(term).array();
  }

  /** Completes as soon as a quorum is known to be in {@code term}, as the caller is itself. */
  CompletableFuture<Void> confirm(long term, Quorum quorum) {
    CompletableFuture<Void> confirmed = new CompletableFuture<>();
    Set<Long> agreed = ConcurrentHashMap.newKeySet();
    List<CompletableFuture<?>> answers = new ArrayList<>();
    for (long node : quorum.all()) {
      CompletableFuture<Long> answer =
          node == settings.self() ? CompletableFuture.completedFuture(term) : ask(node);
      answers.add(
          answer.thenAccept(
              theirs -> {
                if (theirs == term && agreed.add(node) && quorum.isMetBy(agreed)) {
                  confirmed.complete(null);
                }
              }));
    }
    var unused =
        whenAllEnd(answers)
            .thenRun(
                () -> {
                  if (!confirmed.isDone()) {
                    confirmed.completeExceptionally(
                        new IOException(
                            agreed.size()
                                + " of "
                                + answers.size()
                                + " voters confirmed term "
                                + term));
                  }
                });
    return confirmed;
  }

  /**
   * Completes with the nodes that answer, in any term. Being asked makes a node start its server.
   */
  CompletableFuture<Set<Long>> present(Set<Long> nodes) {
    Set<Long> present = ConcurrentHashMap.newKeySet();
    List<CompletableFuture<?>> answers = new ArrayList<>();
    for (long node : nodes) {
      if (node == settings.self()) {
        present.add(node);
      } else {
        answers.add(ask(node).thenRun(() -> present.add(node)));
      }
    }
    return whenAllEnd(answers).thenApply(unused -> present);
  }

  private CompletableFuture<Long> ask(long node) {
    return transport
        .call(node, RaftEnvelope.wrap(settings, node, RaftEnvelope.Kind.TERM, new byte[0]))
        .thenApply(reply -> ByteBuffer.wrap(reply).getLong());
  }

  private static CompletableFuture<?> whenAllEnd(List<CompletableFuture<?>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
        .handle((result, failure) -> true);
  }
}
