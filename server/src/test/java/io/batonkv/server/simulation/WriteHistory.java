package io.batonkv.server.simulation;

import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.engine.Store;
import io.batonkv.server.log.Frames;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogSyncer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Predicate;

/**
 * The changes that one worker has made since its start, in order, and how many of them clients have
 * heard of. It stands between the store and the log, where it also sees the sweeper's deletes.
 */
final class WriteHistory implements Log {
  /** The value is null for a delete. The writer is zero if no client asked for it. */
  record Effect(
      String key, Value value, int shard, long index, long writer, long sequence, long result) {}

  /** Hears of each change. */
  interface Listener {
    /** Before the change counts. */
    void onMade(Effect effect);

    /** The log did not take it, or a crash did. */
    void onUndone(Effect effect);
  }

  /** The changes of one flush. No reply speaks of those that it refuses. */
  private static final class Batch {
    int limit = Integer.MAX_VALUE;
  }

  private final Log log;
  private final Map<String, Value> base;
  private final VirtualClock clock;
  private final Listener listener;
  private final List<Effect> effects = new ArrayList<>();

  /** For each of the first effects, when a client first heard of it or of a later one. */
  private final List<Long> heardAtNs = new ArrayList<>();

  private Batch batch = new Batch();
  private int flushed;
  private int durable;

  WriteHistory(Log log, Map<String, Value> base, VirtualClock clock, Listener listener) {
    this.log = log;
    this.base = base;
    this.clock = clock;
    this.listener = listener;
  }

  /** With every change made. */
  Value latest(String key) {
    return valueAfter(effects.size(), key);
  }

  /** Returns what to run when a reply comes that was decided on every change so far. */
  Runnable onReply() {
    Batch decidedIn = batch;
    int count = effects.size();
    return () -> hear(Math.min(count, decidedIn.limit));
  }

  int heard() {
    return heardAtNs.size();
  }

  /**
   * A read must show the key at some point no earlier than what was heard of when it began. {@code
   * matches} is given the value at a point, and whether the key's next change is a put.
   */
  void checkRead(String key, int heardBefore, BiPredicate<Value, Boolean> matches) {
    for (int count = heardBefore; count <= effects.size(); count++) {
      if (matches.test(valueAfter(count, key), isRenewedAfter(count, key))) {
        hear(count);
        return;
      }
    }
    fail("a read of " + key + " is stale, or shows what was never written");
  }

  /** From now on no crash may take what has been heard of. */
  void expectDurable() {
    durable = heardAtNs.size();
  }

  /** Checks a crash's losses against the mode's promise, and applies the changes that it left. */
  void settle(
      Predicate<Effect> survived, Fsync mode, boolean lostPower, Map<String, Value> values) {
    int kept = (int) effects.stream().takeWhile(survived).count();
    List<Effect> lost = effects.subList(kept, effects.size());
    assertTrue(lost.stream().noneMatch(survived), "a change outlived one that came before it");
    assertTrue(kept >= durable, "a change was lost long after it was made, or after a clean stop");
    if (kept < heardAtNs.size()) {
      assertTrue(lostPower, "an acknowledged write was lost with the power on");
      assertNotEquals(Fsync.ALWAYS, mode, "a write was lost that was acknowledged or read");
      long spanNs = heardAtNs.get(heardAtNs.size() - 1) - heardAtNs.get(kept);
      assertTrue(
          mode == Fsync.NEVER || spanNs < LogSyncer.MAX_LAG_NS,
          "the writes of " + spanNs + " ns were lost");
    }
    lost.forEach(listener::onUndone);
    effects
        .subList(0, kept)
        .forEach(effect -> values.compute(effect.key, (key, old) -> effect.value));
  }

  @Override
  public boolean isMakingRoom() {
    return log.isMakingRoom();
  }

  @Override
  public String whyNoRoomFor(long bytes) {
    return log.whyNoRoomFor(bytes);
  }

  @Override
  public long room() {
    return log.room();
  }

  @Override
  public void sync() {
    log.sync();
  }

  @Override
  public long durable() {
    return log.durable();
  }

  /** Takes in the changes that the store has decided, which the log sees only later. */
  void catchUp(Store store) {
    catchUp(Authorities.toAppend(store));
  }

  /** These follow the flushed ones. Some may be known already. */
  private void catchUp(List<KeyChange> unflushed) {
    unflushed.stream().skip(effects.size() - flushed).forEach(this::note);
  }

  private void note(KeyChange change) {
    Item item = change.item();
    String text = Value.text(item.valueBuffer(), item.valueOffset(), item.valueLength());
    Effect effect =
        new Effect(
            Value.text(item.keyBuffer(), item.keyOffset(), item.keyLength()),
            change.isDelete() ? null : new Value(text, item.version(), item.expiresAtMs()),
            Shards.of(item.keyHash()),
            change.index(),
            change.writer(),
            change.sequence(),
            change.result());
    listener.onMade(effect);
    effects.add(effect);
  }

  @Override
  public boolean write(ByteBuffer frames, int from, int to) {
    List<KeyChange> changes = Frames.changesIn(frames, from, to);
    catchUp(changes);
    boolean taken = log.write(frames, from, to);
    if (!taken) {
      batch.limit = flushed;
      List<Effect> refused = effects.subList(flushed, effects.size());
      refused.forEach(listener::onUndone);
      refused.clear();
    }
    flushed += taken ? changes.size() : 0;
    batch = flushed == effects.size() ? new Batch() : batch;
    return taken;
  }

  @Override
  public boolean hasRoomFor(int bytes) {
    return log.hasRoomFor(bytes);
  }

  @Override
  public long end() {
    return log.end();
  }

  @Override
  public long committed() {
    return log.committed();
  }

  private void hear(int count) {
    assertTrue(count <= flushed, "a client heard of a change that the log had not taken");
    while (heardAtNs.size() < count) {
      heardAtNs.add(clock.nowNs());
    }
  }

  private boolean isRenewedAfter(int count, String key) {
    return effects.stream()
        .skip(count)
        .filter(effect -> effect.key.equals(key))
        .limit(1)
        .anyMatch(effect -> effect.value != null);
  }

  private Value valueAfter(int count, String key) {
    for (int i = count - 1; i >= 0; i--) {
      if (effects.get(i).key.equals(key)) {
        return effects.get(i).value;
      }
    }
    return base.get(key);
  }
}
