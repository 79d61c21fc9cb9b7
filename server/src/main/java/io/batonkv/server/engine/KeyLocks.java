package io.batonkv.server.engine;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;
import org.agrona.collections.Long2ObjectHashMap;

/**
 * The keys of a worker that transactions have, and the requests that wait for them. It is only in
 * the memory of a shard's primary.
 *
 * <ul>
 *   <li>A key is <i>locked</i> while a transaction's write to it is under way. Nobody else reads or
 *       writes it, and READs do not show it. Safety rests on this.
 *   <li>A key is <i>reserved</i>, for a short time, by a transaction that has had conflicts.
 *       Younger writers wait or fail, and an older transaction takes the reservation over, so the
 *       oldest always gets through and none waits in a circle. Only progress rests on this.
 * </ul>
 *
 * <p>A waiting request is not kept: its client is told when to send it again. Keys go by their
 * hashes, so two that share one only wait for each other needlessly.
 */
final class KeyLocks {
  private static final long NO_TICKET = Long.MAX_VALUE;
  private static final int MAX_WAITERS = 16_384;
  private static final int MAX_RESERVATIONS = 1 << 18;
  private static final long TICK_NS = MILLISECONDS.toNanos(20);

  /** After this a waiter is sent back, so that one whose client has gone is forgotten. */
  private static final long MAX_WAIT_NS = MILLISECONDS.toNanos(200);

  private enum Want {
    READ,
    WRITE,
    RESERVATION
  }

  private record Waiter(Want want, long ticket, long forNs, long untilNs, Answer answer) {}

  private static final class Key {
    final long hash;
    int locks;
    long ticket = NO_TICKET;
    long reservedUntilNs;

    /** Names the reservation, which any write to the key ends. */
    long stamp;

    /**
     * Writes that have been sent back, and would break a reservation that was given before they
     * return.
     */
    int returningWrites;

    List<Waiter> waiters = List.of();

    Key(long hash) {
      this.hash = hash;
    }
  }

  private final Loop loop;
  private final Table table;
  private final WritePipeline pipeline;
  private final Long2ObjectHashMap<Key> keys = new Long2ObjectHashMap<>();

  /** Those with a reservation or waiters. */
  private final Set<Key> contended = new LinkedHashSet<>();

  private final Queue<Key> changed = new ArrayDeque<>();
  private final Deferred review = new Deferred(this::reviewChanged);
  private final Timer tick = new Timer(this::tick);
  private int waiters;
  private long reservations;

  KeyLocks(Loop loop, Table table, WritePipeline pipeline) {
    this.loop = loop;
    this.table = table;
    this.pipeline = pipeline;
  }

  boolean isLocked(long keyHash) {
    Key key = keys.isEmpty() ? null : keys.get(keyHash);
    return key != null && key.locks > 0;
  }

  /** Whether it is neither locked nor reserved. */
  boolean isFree(long keyHash) {
    return isFreeFor(keyHash, NO_TICKET);
  }

  /** Whether a transaction with this ticket may lock the key. */
  boolean isFreeFor(long keyHash, long ticket) {
    Key key = keys.get(keyHash);
    return key == null || (key.locks == 0 && ticket <= key.ticket);
  }

  /** Whether the key has been reserved, and so not written, ever since this stamp was given. */
  boolean isReservedAs(long keyHash, long stamp) {
    Key key = keys.get(keyHash);
    return key != null && key.ticket != NO_TICKET && key.stamp == stamp;
  }

  void lock(long keyHash) {
    Key key = keyOf(keyHash);
    table.lock(keyHash);
    key.locks++;
    key.ticket = NO_TICKET;
  }

  void unlock(long keyHash) {
    Key key = requireNonNull(keys.get(keyHash));
    key.locks--;
    table.unlock(keyHash);
    onChange(key);
  }

  /** Ends the key's reservation, if it is this ticket's. */
  void release(long keyHash, long ticket) {
    Key key = keys.get(keyHash);
    if (key != null && key.ticket == ticket) {
      key.ticket = NO_TICKET;
      onChange(key);
    }
  }

  /** Frees all of a shard's keys, since this node no longer leads it. */
  void clear(int shard) {
    for (Key key : keys.values().stream().filter(each -> Shards.of(each.hash) == shard).toList()) {
      for (; key.locks > 0; key.locks--) {
        table.unlock(key.hash);
      }
      key.ticket = NO_TICKET;
      sendBack(key, waiter -> true, Status.UNLOCKED);
      onChange(key);
    }
  }

  /** Returns false if a read must wait for its key. It then gets its reply from here. */
  boolean admitsRead(long keyHash, ReplyTarget target) {
    if (!isLocked(keyHash)) {
      return true;
    }
    park(keyOf(keyHash), Want.READ, NO_TICKET, 0, target);
    return false;
  }

  /** The same for a write that is no transaction's. */
  boolean admitsWrite(Request request, long keyHash, ReplyTarget target) {
    Key key = keys.isEmpty() ? null : keys.get(keyHash);
    if (key == null) {
      return true;
    }
    if (key.locks > 0 || (key.ticket != NO_TICKET && !request.hasWaited())) {
      park(key, Want.WRITE, NO_TICKET, 0, target);
      return false;
    }
    key.returningWrites = Math.max(0, key.returningWrites - 1);
    release(keyHash, key.ticket);
    return true;
  }

  /** Answers an {@link Operation#RESERVE}. */
  void reserve(long keyHash, long ticket, long forMs, ReplyTarget target) {
    if (contended.size() >= MAX_RESERVATIONS) {
      target.reply(Status.LOCKED, 0, 0);
      return;
    }
    Key key = keyOf(keyHash);
    if (isFreeFor(keyHash, ticket)) {
      // It waits for no other client, so it may be postponed whatever the target says.
      add(key, Want.RESERVATION, ticket, MILLISECONDS.toNanos(forMs), target);
      onChange(key);
    } else {
      park(key, Want.RESERVATION, ticket, MILLISECONDS.toNanos(forMs), target);
    }
  }

  private Key keyOf(long keyHash) {
    Key key = keys.get(keyHash);
    if (key == null) {
      key = new Key(keyHash);
      keys.put(keyHash, key);
    }
    return key;
  }

  private void park(Key key, Want want, long ticket, long forNs, ReplyTarget target) {
    Probe.REQUEST_MET_LOCK.hit();
    if (waiters < MAX_WAITERS && target.mayWait()) {
      add(key, want, ticket, forNs, target);
    } else {
      target.reply(Status.LOCKED, 0, 0);
    }
  }

  private void add(Key key, Want want, long ticket, long forNs, ReplyTarget target) {
    key.waiters = key.waiters.isEmpty() ? new ArrayList<>() : key.waiters;
    key.waiters.add(
        new Waiter(want, ticket, forNs, loop.nowNs() + MAX_WAIT_NS, target.answerLater()));
    waiters++;
    contended.add(key);
    if (!tick.isScheduled()) {
      loop.schedule(tick, loop.nowNs() + TICK_NS);
    }
  }

  /** Waiters are answered at the end of the pass, since this may be in the middle of a write. */
  private void onChange(Key key) {
    if (!key.waiters.isEmpty()) {
      changed.add(key);
      loop.defer(review);
    } else if (key.ticket == NO_TICKET) {
      if (!contended.isEmpty()) {
        contended.remove(key);
      }
      if (key.locks == 0) {
        keys.remove(key.hash, key);
      }
    }
  }

  private void reviewChanged() {
    for (Key key = changed.poll(); key != null; key = changed.poll()) {
      if (key.locks == 0 && !key.waiters.isEmpty()) {
        boolean writable = key.ticket == NO_TICKET;
        sendBack(
            key,
            waiter -> waiter.want == Want.READ || (writable && waiter.want == Want.WRITE),
            Status.UNLOCKED);
        if (key.returningWrites == 0) {
          grantOldest(key);
        }
        if (key.waiters.isEmpty()) {
          onChange(key);
        }
      }
    }
  }

  private void grantOldest(Key key) {
    Waiter oldest = null;
    for (Waiter waiter : key.waiters) {
      if (waiter.want == Want.RESERVATION
          && waiter.ticket <= (oldest == null ? key.ticket : oldest.ticket)) {
        oldest = waiter;
      }
    }
    if (oldest != null) {
      key.waiters.remove(oldest);
      waiters--;
      key.ticket = oldest.ticket;
      key.reservedUntilNs = loop.nowNs() + oldest.forNs;
      key.stamp = Hash.mix(table.region().layout().nonce() + ++reservations) | Long.MIN_VALUE;
      // The holder would otherwise read a value that a write ahead of it is about to replace.
      pipeline.intake.afterChangesTo(key.hash, key.stamp, oldest.answer);
    }
  }

  private void sendBack(Key key, Predicate<Waiter> which, Status status) {
    List<Waiter> staying = new ArrayList<>();
    for (Waiter waiter : key.waiters) {
      if (which.test(waiter)) {
        waiters--;
        key.returningWrites += waiter.want == Want.WRITE && status == Status.UNLOCKED ? 1 : 0;
        waiter.answer.accept(status, 0);
      } else {
        staying.add(waiter);
      }
    }
    key.waiters = staying;
  }

  private void tick() {
    long nowNs = loop.nowNs();
    for (Key key : List.copyOf(contended)) {
      key.returningWrites = 0;
      if (key.reservedUntilNs <= nowNs) {
        key.ticket = NO_TICKET;
      }
      sendBack(key, waiter -> waiter.untilNs <= nowNs, Status.LOCKED);
      onChange(key);
    }
    if (!contended.isEmpty()) {
      loop.schedule(tick, nowNs + TICK_NS);
    }
  }
}
