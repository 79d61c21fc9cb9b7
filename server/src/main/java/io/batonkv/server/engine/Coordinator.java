package io.batonkv.server.engine;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.log.TransactionRecord.IntentName;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.stats.RequestTimer;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Commits the transactions whose home shard is this worker's.
 *
 * <pre>
 *   prepare -> validate -> decide -> answer the client -> resolve
 * </pre>
 *
 * <ol>
 *   <li><b>Prepare.</b> Each other shard with writes checks them, and logs an intent.
 *   <li><b>Validate.</b> Once all intents are held, the keys that were only read are checked. If
 *       those are all in the home shard, the decision does that. Otherwise home needs an intent
 *       too.
 *   <li><b>Decide.</b> Home logs its own writes and the names of the intents, in one record. The
 *       transaction is committed if, and only if, that record is.
 * </ol>
 *
 * <p>So a transaction within one shard is one record. Nothing is logged here before the decision: a
 * transaction that has none, and that nobody is coordinating, is aborted. The {@link
 * IntentResolver} does the rest, and recovers from every failure.
 */
final class Coordinator {
  /** A shard that takes longer to answer must not keep the other shards' keys locked. */
  private static final long PATIENCE_NS = SECONDS.toNanos(3);

  /** A large transaction gets longer: about a second for each MiB. */
  private static final long PATIENCE_NS_PER_BYTE = 1000;

  private static final long DEADLINE_TICK_NS = MILLISECONDS.toNanos(250);

  private static final int MAX_COMMITS = 8192;
  private static final int MAX_BYTES = 32 << 20;
  private static final int MAX_COPIES = 16;

  private final Loop loop;
  private final WorkerState contents;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final WorkerCounters counters;
  private final Participant participant;
  private final ShardRouter router;
  private final IntentResolver resolver;
  private final Timer deadline = new Timer(this::giveUpLate);

  /** By id. Ids are this worker's versions, so no two shards share one. */
  private final Map<Long, Commit> commits = new LinkedHashMap<>();

  private final Long2ObjectHashMap<Commit> byWriter = new Long2ObjectHashMap<>();
  private long bytes;

  Coordinator(
      Loop loop,
      int worker,
      StoreSettings settings,
      WorkerState contents,
      WritePipeline pipeline,
      ServingState servingState,
      KeyLocks locks,
      WorkerCounters counters) {
    this.loop = loop;
    this.contents = contents;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.counters = counters;
    participant = new Participant(contents, pipeline, servingState, locks, settings.clock());
    router = new ShardRouter(loop, worker, settings.workers(), pipeline, this::receive);
    resolver = new IntentResolver(loop, contents.transactions(), servingState, participant, router);
  }

  Participant participant() {
    return participant;
  }

  ShardRouter router() {
    return router;
  }

  /** Once in each pass of the loop, and not before all of the node's workers exist. */
  int poll() {
    resolver.poll();
    return router.poll();
  }

  /** Takes up a shard's open transactions, before it is served or can be READ. */
  void lead(int shard) {
    participant.lead(shard);
    resolver.resume(shard);
  }

  /** Takes a client's {@link Operation#COMMIT}, for a shard that is served, and replies to it. */
  void commit(Request request, int home, ReplyTarget target) {
    // A request may come again while it is under way. A second attempt would meet the first's
    // locks.
    Commit running = byWriter.get(request.writer());
    boolean again = running != null && running.sequence == request.sequence();
    if (running != null && again && running.clients.size() < MAX_COPIES) {
      running.clients.add(target.answerLater());
    } else if (again || commits.size() == MAX_COMMITS || bytes >= MAX_BYTES) {
      target.reply(Status.UNPREPARED, home, 0);
    } else {
      Commit commit =
          new Commit(
              request,
              home,
              contents.nextVersion(),
              servingState.epoch(home),
              loop.nowNs() + PATIENCE_NS + PATIENCE_NS_PER_BYTE * request.valueLength());
      commit.clients.add(timed(request, target.answerLater()));
      commits.put(commit.id, commit);
      byWriter.put(commit.writer, commit);
      bytes += commit.bytes;
      if (!deadline.isScheduled()) {
        loop.schedule(deadline, loop.nowNs() + DEADLINE_TICK_NS);
      }
      router.execute(() -> step(commit, () -> begin(commit)));
    }
  }

  private Answer timed(Request request, Answer answer) {
    RequestTimer timer = new RequestTimer();
    pipeline.meter.postpone(timer);
    ByteBuffer key =
        ByteBuffer.allocate(request.keyLength())
            .put(0, request.buffer(), request.keyOffset(), request.keyLength());
    return (status, number) -> {
      if (pipeline.meter.wants(timer)) {
        pipeline.meter.finish(timer, new Item().key(key, 0, key.capacity()));
      }
      answer.accept(status, number);
    };
  }

  /** Answers a message for one of this worker's shards, as their participant or as their home. */
  void receive(ShardMessage message, Answer answer) {
    int shard = message.shard();
    try {
      switch (message.kind()) {
        case PREPARE -> onPrepare(message, answer);
        case VALIDATE ->
            answer.accept(participant.validate(shard, message.accesses(), message.number()), 0);
        case COMMIT -> participant.resolve(new IntentName(shard, message.number()), true, answer);
        case ABORT -> participant.resolve(new IntentName(shard, message.number()), false, answer);
        case INQUIRE ->
            answer.accept(
                isAborted(shard, message.transaction()) ? Status.ABSENT : Status.MOVED, 0);
      }
    } catch (OutOfMemoryError e) {
      // A record is made before it is taken, so nothing has changed.
      answer.accept(Status.MOVED, 0);
    }
  }

  private void onPrepare(ShardMessage message, Answer answer) {
    Status status =
        pipeline.isSwamped()
            ? Status.MOVED
            : participant.check(message.shard(), message.accesses(), message.number(), false);
    if (status != Status.OK) {
      answer.accept(status, 0);
    } else if (participant.prepare(message, resolver.watching(answer)) == null) {
      pipeline.intake.explainLackOfRoom(answer);
    }
  }

  /**
   * A primary that serves has applied every decision of earlier epochs that will ever be committed.
   */
  private boolean isAborted(int home, long id) {
    return participant.canPromise(home)
        && !commits.containsKey(id)
        && contents.transactions().decision(home, id) == null;
  }

  private void step(Commit commit, Runnable step) {
    try {
      step.run();
    } catch (OutOfMemoryError e) {
      if (commit.isUndecided()) {
        fail(commit, commit.home.shard(), Status.MOVED, 0);
      }
    }
  }

  // Prepare.

  private void begin(Commit commit) {
    if (!commit.isUndecided() || !isStillOurs(commit)) {
      return;
    }
    if (pipeline.isAlone() && commit.others.stream().allMatch(part -> router.isOwn(part.shard()))) {
      commitInOneLog(commit);
    } else if (commit.others.isEmpty()) {
      decide(commit);
    } else if (passes(commit, commit.home, false)) {
      if (commit.needsValidation()) {
        ask(commit, ShardMessage.Kind.PREPARE, commit.home);
      }
      for (Commit.Part part : commit.others) {
        if (part.writes()) {
          ask(commit, ShardMessage.Kind.PREPARE, part);
        }
      }
    }
  }

  /**
   * The shards of a lone node's worker share a log, in which no record is committed before those
   * ahead of it. So no phase need wait for the one before, and one sync serves all.
   */
  private void commitInOneLog(Commit commit) {
    for (Commit.Part part : commit.others) {
      if (!passes(commit, part, true)) {
        return;
      }
    }
    if (!passes(commit, commit.home, true)) {
      return;
    }
    List<TransactionRecord> intents = new ArrayList<>();
    for (Commit.Part part : commit.others) {
      if (part.writes()) {
        TransactionRecord intent =
            participant.prepare(
                commit.message(ShardMessage.Kind.PREPARE, part), resolver.watching(Answer.IGNORED));
        if (intent == null) {
          failForRoom(commit, part);
          break;
        }
        intents.add(intent);
        commit.intents.add(new IntentName(intent.shard(), intent.version()));
      }
    }
    if (commit.isUndecided()) {
      logDecision(commit, null);
    }
    for (TransactionRecord intent : intents) {
      participant.resolve(intent, commit.phase == Commit.Phase.DECIDING, Answer.IGNORED);
    }
  }

  private void ask(Commit commit, ShardMessage.Kind kind, Commit.Part part) {
    commit.awaited.set(part.shard());
    router.send(
        commit.message(kind, part),
        (status, number) -> step(commit, () -> onAnswer(commit, kind, part, status, number)));
  }

  private void onAnswer(
      Commit commit, ShardMessage.Kind kind, Commit.Part part, Status status, long number) {
    if (kind == ShardMessage.Kind.PREPARE && status == Status.OK) {
      IntentName intent = new IntentName(part.shard(), number);
      if (!commit.isUndecided()) {
        resolver.abort(intent);
      } else if (part.shard() == commit.home.shard()) {
        commit.homeIntent = intent;
      } else {
        commit.intents.add(intent);
      }
    }
    commit.awaited.clear(part.shard());
    if (!commit.isUndecided()) {
      return;
    } else if (status != Status.OK) {
      fail(commit, part.shard(), status, number);
    } else if (!commit.awaited.isEmpty()) {
      return;
    } else if (commit.phase == Commit.Phase.PREPARING && commit.needsValidation()) {
      validate(commit);
    } else if (isStillOurs(commit)) {
      decide(commit);
    }
  }

  // Validate.

  private void validate(Commit commit) {
    Probe.READS_VALIDATED.hit();
    commit.phase = Commit.Phase.VALIDATING;
    if (commit.home.onlyReadsSome()) {
      ask(commit, ShardMessage.Kind.VALIDATE, commit.home);
    }
    for (Commit.Part part : commit.others) {
      if (part.onlyReadsSome()) {
        ask(commit, ShardMessage.Kind.VALIDATE, part);
      }
    }
  }

  // Decide.

  private void decide(Commit commit) {
    IntentName held = commit.homeIntent;
    if (held != null) {
      logDecision(
          commit, requireNonNull(contents.transactions().intent(held.shard(), held.version())));
    } else if (passes(commit, commit.home, true)) {
      logDecision(commit, null);
    }
  }

  private void logDecision(Commit commit, @Nullable TransactionRecord intent) {
    Answer onLogged = router.later((status, number) -> onDecided(commit, status, number));
    if (participant.decide(commit, intent, resolver.watching(onLogged))) {
      commit.phase = Commit.Phase.DECIDING;
    } else {
      failForRoom(commit, commit.home);
    }
  }

  private void onDecided(Commit commit, Status status, long number) {
    if (status == Status.FULL) {
      // The disk refused the record. After any other failure it may yet be committed.
      abortIntents(commit);
    }
    end(commit, status, number);
    if (status == Status.OK) {
      counters.add(WorkerCounters.Event.TRANSACTIONS_COMMITTED);
      resolver.push(commit.home.shard(), commit.id);
    }
  }

  // The ways to fail. Each ends the commit.

  /** Whether this worker may still give the request its outcome. */
  private boolean isStillOurs(Commit commit) {
    int home = commit.home.shard();
    if (!participant.canPromise(home) || servingState.epoch(home) != commit.epoch) {
      abortIntents(commit);
      end(commit, Status.MOVED, servingState.mapVersion());
      return false;
    }
    if (pipeline.intake.isNew(home, commit.writer, commit.sequence, router.later(commit::reply))) {
      return true;
    }
    abortIntents(commit);
    remove(commit);
    return false;
  }

  private boolean passes(Commit commit, Commit.Part part, boolean reads) {
    Status status = participant.check(part.shard(), part.accesses(), commit.ticket, reads);
    if (status != Status.OK) {
      fail(commit, part.shard(), status, 0);
    }
    return status == Status.OK;
  }

  private void failForRoom(Commit commit, Commit.Part part) {
    pipeline.intake.explainLackOfRoom(
        (status, number) -> fail(commit, part.shard(), status, number));
  }

  private void fail(Commit commit, int shard, Status status, long number) {
    if (!isStillOurs(commit)) {
      return;
    }
    abortIntents(commit);
    if (status != Status.CONFLICT && status != Status.FULL) {
      end(commit, Status.UNPREPARED, shard);
      return;
    }
    if (status == Status.CONFLICT) {
      counters.add(WorkerCounters.Event.TRANSACTIONS_CONFLICTED);
    }
    // The client will run the transaction afresh, so a late copy of this request must not commit.
    contents.results().restore(commit.writer, commit.sequence, commit.home.shard(), status, number);
    end(commit, status, number);
  }

  private void giveUpLate() {
    for (Commit commit : List.copyOf(commits.values())) {
      if (commit.deadlineNs <= loop.nowNs() && !commit.awaited.isEmpty() && commit.isUndecided()) {
        fail(commit, commit.awaited.nextSetBit(0), Status.MOVED, 0);
      }
    }
    if (!commits.isEmpty()) {
      loop.schedule(deadline, loop.nowNs() + DEADLINE_TICK_NS);
    }
  }

  /**
   * Saves their shards the wait before they ask. Intents that it does not know of are left to that.
   */
  private void abortIntents(Commit commit) {
    commit.intents.forEach(resolver::abort);
    if (commit.homeIntent != null) {
      resolver.abort(commit.homeIntent);
    }
  }

  private void end(Commit commit, Status status, long number) {
    remove(commit);
    commit.reply(status, number);
  }

  private void remove(Commit commit) {
    commit.phase = Commit.Phase.ENDED;
    commits.remove(commit.id);
    byWriter.remove(commit.writer, commit);
    bytes -= commit.bytes;
  }
}
