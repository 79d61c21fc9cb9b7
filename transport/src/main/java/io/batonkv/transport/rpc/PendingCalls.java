package io.batonkv.transport.rpc;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The calls that have not finished, by id and in order of deadline. An id is never used twice, so a
 * late reply finds nothing rather than a newer call.
 */
public final class PendingCalls<C extends PendingCalls.Entry> {
  private static final int SLOT_BITS = 24;
  private static final long NO_ID = 0;

  /** What a call carries so that tracking it allocates nothing. */
  public abstract static class Entry {
    long id = NO_ID;
    long deadlineNs;
    @Nullable Entry earlier;
    @Nullable Entry later;

    /** Positive while the call is pending. */
    public final long id() {
      return id;
    }
  }

  private final Loop loop;
  private final Consumer<C> onExpired;
  private final Timer timer = new Timer(this::expire);
  private @Nullable Entry[] slots = new Entry[8];
  private int slotsUsed;
  private int[] freeSlots = new int[8];
  private int freeCount;
  private long generation;
  private @Nullable Entry first;
  private @Nullable Entry last;

  /** Near where the last call went that was not the latest, and so where the next is likely to. */
  private @Nullable Entry hint;

  /** {@code onExpired} gets each call that reaches its deadline, already removed. */
  public PendingCalls(Loop loop, Consumer<C> onExpired) {
    this.loop = loop;
    this.onExpired = onExpired;
  }

  public boolean isEmpty() {
    return first == null;
  }

  /**
   * Gives the call an id. Takes constant time when deadlines come in order, as they mostly do, and
   * also when they come in two such series.
   */
  public void add(C call, long deadlineNs) {
    if (freeCount == 0) {
      if (slotsUsed == slots.length) {
        slots = Arrays.copyOf(slots, 2 * slotsUsed);
      }
      freeSlots[freeCount++] = slotsUsed++;
    }
    int slot = freeSlots[--freeCount];
    slots[slot] = call;
    call.id = nextId(slot);
    insert(call, deadlineNs);
  }

  /** Gives a pending call another deadline. It keeps its id. */
  public void putOff(C call, long deadlineNs) {
    unlink(call);
    insert(call, deadlineNs);
  }

  private void insert(Entry call, long deadlineNs) {
    call.deadlineNs = deadlineNs;

    Entry earlier = last;
    if (earlier != null && earlier.deadlineNs > deadlineNs) {
      earlier = lastDueBy(deadlineNs);
      hint = call;
    }
    Entry later = earlier == null ? first : earlier.later;
    join(earlier, call);
    join(call, later);
    // The timer is left to fire early and find nothing due: moving it for every call costs more.
    if (earlier == null && (!timer.isScheduled() || deadlineNs < timer.deadlineNs())) {
      loop.schedule(timer, deadlineNs);
    }
  }

  /** Gives a pending call a new id, so that nothing sent under the old one finds it. */
  public void renumber(C call) {
    call.id = nextId(slotOf(call.id));
  }

  /** {@link Loop#NEVER} if there is no call. */
  public long firstDeadlineNs() {
    return first == null ? Loop.NEVER : first.deadlineNs;
  }

  @SuppressWarnings("unchecked") // Only add() fills a slot.
  public @Nullable C get(long id) {
    int slot = slotOf(id);
    Entry call = slot < slots.length ? slots[slot] : null;
    return call != null && call.id == id ? (C) call : null;
  }

  public void remove(C call) {
    int slot = slotOf(call.id);
    slots[slot] = null;
    if (freeCount == freeSlots.length) {
      freeSlots = Arrays.copyOf(freeSlots, 2 * freeCount);
    }
    freeSlots[freeCount++] = slot;
    unlink(call);
    call.id = NO_ID;
    call.earlier = null;
    call.later = null;
  }

  /** A copy, earliest deadline first. */
  public List<C> toList() {
    List<C> calls = new ArrayList<>();
    for (Entry entry = first; entry != null; entry = entry.later) {
      calls.add(requireNonNull(get(entry.id)));
    }
    return calls;
  }

  private void unlink(Entry call) {
    hint = call.equals(hint) ? call.earlier : hint;
    join(call.earlier, call.later);
  }

  private @Nullable Entry lastDueBy(long deadlineNs) {
    Entry found = hint;
    while (found != null && found.deadlineNs > deadlineNs) {
      found = found.earlier;
    }
    for (Entry next = found == null ? first : found.later;
        next != null && next.deadlineNs <= deadlineNs;
        next = next.later) {
      found = next;
    }
    return found;
  }

  private long nextId(int slot) {
    generation = generation % (Long.MAX_VALUE >> SLOT_BITS) + 1;
    return generation << SLOT_BITS | slot;
  }

  private void expire() {
    long nowNs = loop.nowNs();
    while (first != null && first.deadlineNs <= nowNs) {
      C call = requireNonNull(get(first.id));
      remove(call);
      onExpired.accept(call);
    }
    if (first != null) {
      loop.schedule(timer, first.deadlineNs);
    }
  }

  private void join(@Nullable Entry earlier, @Nullable Entry later) {
    if (earlier == null) {
      first = later;
    } else {
      earlier.later = later;
    }
    if (later == null) {
      last = earlier;
    } else {
      later.earlier = earlier;
    }
  }

  private static int slotOf(long id) {
    return (int) id & ((1 << SLOT_BITS) - 1);
  }
}
