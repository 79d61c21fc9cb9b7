package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.probe.Probe;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Ends intents, from the logs alone, so that it does not matter who has died or where a shard has
 * moved. A decision's primary tells each participant until all have obeyed. An intent's primary
 * asks the home shard about an intent that lingers, and aborts it if that knows of no such
 * transaction.
 */
final class IntentResolver {
  private static final long TICK_NS = MILLISECONDS.toNanos(50);

  private final Loop loop;
  private final OpenTransactions open;
  private final ServingState servingState;
  private final Participant participant;
  private final ShardRouter router;
  private final Timer tick = new Timer(this::tick);

  /** The decisions and intents for which messages are out. */
  private final Set<TransactionRecord> inHand = new HashSet<>();

  private Set<TransactionRecord> intentsAtLastTick = Set.of();
  private boolean inherited;

  IntentResolver(
      Loop loop,
      OpenTransactions open,
      ServingState servingState,
      Participant participant,
      ShardRouter router) {
    this.loop = loop;
    this.open = open;
    this.servingState = servingState;
    this.participant = participant;
    this.router = router;
  }

  /** This node is about to serve the shard. At a start, the other workers may not exist yet. */
  void resume(int shard) {
    if (!open.intents(shard).isEmpty() || !open.decisions(shard).isEmpty()) {
      Probe.TRANSACTION_INHERITED.hit();
      inherited = true;
    }
  }

  /** Once in each pass of the loop. */
  void poll() {
    if (inherited) {
      inherited = false;
      watch();
    }
  }

  /** The same answer, for a record that leaves an intent or a decision. */
  Answer watching(Answer answer) {
    return (status, number) -> {
      watch();
      answer.accept(status, number);
    };
  }

  /** Tells the participants of a transaction that has committed, if it has any. */
  void push(int home, long transaction) {
    TransactionRecord decision = open.decision(home, transaction);
    if (decision == null || !participant.canPromise(home) || !inHand.add(decision)) {
      return;
    }
    List<TransactionRecord.IntentName> intents = decision.participants();
    List<Status> answers = new ArrayList<>(intents.size());
    Answer onAnswer =
        (status, number) -> {
          answers.add(status);
          if (answers.size() == intents.size()) {
            inHand.remove(decision);
            if (Collections.frequency(answers, Status.OK) == intents.size()) {
              participant.forget(home, transaction);
            }
          }
        };
    intents.forEach(intent -> router.send(ShardMessage.resolve(intent, true), onAnswer));
  }

  void abort(TransactionRecord.IntentName intent) {
    router.send(ShardMessage.resolve(intent, false), Answer.IGNORED);
  }

  private void watch() {
    if (!tick.isScheduled()) {
      loop.schedule(tick, loop.nowNs() + TICK_NS);
    }
  }

  private void tick() {
    Set<TransactionRecord> intents = new HashSet<>();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      if (!servingState.isOpen(shard)) {
        continue;
      }
      for (TransactionRecord decision : open.decisions(shard)) {
        watch();
        push(shard, decision.transaction());
      }
      for (TransactionRecord intent : open.intents(shard)) {
        watch();
        intents.add(intent);
        if (intentsAtLastTick.contains(intent) && inHand.add(intent)) {
          inquire(intent);
        }
      }
    }
    intentsAtLastTick = intents;
  }

  /**
   * If the decision has been forgotten, this intent has been committed, and to abort it does
   * nothing.
   */
  private void inquire(TransactionRecord intent) {
    router.send(
        ShardMessage.inquire(intent.home(), intent.transaction()),
        (status, number) -> {
          inHand.remove(intent);
          if (status == Status.ABSENT) {
            Probe.ORPHAN_ABORTED.hit();
            abort(new TransactionRecord.IntentName(intent.shard(), intent.version()));
          }
        });
  }
}
