package io.batonkv.server.raft;

import java.io.Closeable;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A replicated compare-and-set register. Every method but {@link #close} is non-blocking and
 * callable from any thread, and futures may complete on any thread.
 */
public interface Register extends Closeable {
  long NONE = 0;

  /** Nobody changes the bytes. The version, not {@code equals}, tells two values apart. */
  @SuppressWarnings("ArrayRecordComponent")
  record Value(long version, byte[] bytes) {
    /** Its version, a big-endian u64, and then all the rest. */
    byte[] encode() {
      return ByteBuffer.allocate(Long.BYTES + bytes.length).putLong(version).put(bytes).array();
    }

    static Value decode(ByteBuffer from) {
      long version = from.getLong();
      byte[] bytes = new byte[from.remaining()];
      from.get(bytes);
      return new Value(version, bytes);
    }
  }

  /** The Raft term in which this node is the leader and ready, or {@link #NONE}. */
  long leadingTerm();

  /** The node believed to lead, or {@link #NONE}. */
  long leader();

  /**
   * Completes with the latest committed value, only if a majority confirmed after this call began
   * that this node leads in {@code term}; otherwise exceptionally, within a bounded time. Leases
   * hang on this, so it trusts no clock. It writes nothing, and with one voter needs no network.
   */
  CompletableFuture<Value> confirm(long term);

  /**
   * Replaces the value if its version is still {@code expected}. The entry has no effect unless it
   * is appended in {@code term}. Completes with the value after the attempt; exceptionally if the
   * outcome is unknown.
   */
  CompletableFuture<Value> replace(long term, long expected, Value next);

  /**
   * On any node, for when the leader is silent. Completes only if a majority of these voters, after
   * this call began, had nothing later than {@code version} in their logs. Then for {@code ns} from
   * the call, by the voters' clocks, only a leader that became ready after the call can commit
   * another.
   */
  CompletableFuture<?> pin(long version, Set<Long> voters, long ns);

  /** The committed voters as this node knows them; during a change, old and new together. */
  Set<Long> voters();

  /**
   * On the leader. Works for any running nodes, former voters included, and for removing a dead
   * voter or the leader itself. It takes a bounded time, and a failure can be retried. A leader
   * that is to leave hands over at the last step, and fails. New voters enter one at a time, in the
   * set's order.
   */
  CompletableFuture<?> setVoters(Set<Long> voters);

  /**
   * On a voter that follows a leader: starts an election now, with no pre-vote, so it deposes even
   * a sound leader. It has no effect if this node's log has nothing of that leader's term.
   */
  void campaign();

  /** On the leader: hands leadership to another voter, for a planned stop. */
  CompletableFuture<?> handOver(long node);
}
