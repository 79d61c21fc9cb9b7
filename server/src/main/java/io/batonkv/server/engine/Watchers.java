package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;

/**
 * The requests that wait at one worker for a change under one prefix. Each had read all there was
 * when it began to wait, so one page with the changes of a pass answers them all. A page with no
 * changes makes a client ask again, and is the answer to whatever else happens.
 */
final class Watchers {
  /** A larger page is left for each client to fetch, under its link's flow control. */
  private static final int MAX_PAGE_BYTES = 16 << 10;

  private static final ByteBuffer EMPTY_PAGE = ByteBuffer.allocate(ShardSet.BYTES);

  /** The shards whose logs have an order to keep this prefix that is yet to be applied. */
  final BitSet ordered = new BitSet();

  long askedAtNs;

  private final Loop loop;
  private final LongSupplier leadMs;
  private final IntConsumer count;
  private final Set<Waiter> waiters = new LinkedHashSet<>();
  private final Deferred answer = new Deferred(this::answerIfDue);
  private ByteBuffer page = EMPTY_PAGE;
  private boolean due;

  /** No later change may be added to the page, since one has been left out. */
  private boolean sealed;

  private final class Waiter {
    final ReplyTarget.Parked reply;
    final Timer timeout = new Timer(this::onTimeout);

    Waiter(ReplyTarget.Parked reply) {
      this.reply = reply;
    }

    private void onTimeout() {
      waiters.remove(this);
      answer(EMPTY_PAGE, ShardSet.BYTES);
    }

    void answer(ByteBuffer bytes, int length) {
      loop.cancel(timeout);
      count.accept(-1);
      reply.answer(leadMs.getAsLong(), bytes, length);
    }
  }

  /** {@code count} is told by how many the waiting requests have grown. */
  Watchers(Loop loop, LongSupplier leadMs, IntConsumer count) {
    this.loop = loop;
    this.leadMs = leadMs;
    this.count = count;
  }

  boolean isEmpty() {
    return waiters.isEmpty();
  }

  void add(ReplyTarget target, long waitNs) {
    // This request has read the changes that the others are about to be sent.
    answerIfDue();
    Waiter waiter = new Waiter(target.park());
    waiters.add(waiter);
    count.accept(1);
    loop.schedule(waiter.timeout, loop.nowNs() + waitNs);
  }

  void onChange(ByteBuffer change, int at, int bytes) {
    if (waiters.isEmpty() || sealed) {
      return;
    }
    int end = pageBytes() + bytes;
    if (end > MAX_PAGE_BYTES) {
      wake();
      return;
    }
    if (end > page.capacity()) {
      try {
        ByteBuffer larger = ByteBuffer.allocate(end + page.position()).order(LITTLE_ENDIAN);
        page = larger.put(0, page, 0, pageBytes());
      } catch (OutOfMemoryError e) {
        // The write is being applied, and must not fail.
        wake();
        return;
      }
    }
    page.put(end - bytes, change, at, bytes).position(end);
    answerSoon();
  }

  /** Has all ask again. */
  void wake() {
    if (!waiters.isEmpty()) {
      sealed = true;
      answerSoon();
    }
  }

  private int pageBytes() {
    return Math.max(ShardSet.BYTES, page.position());
  }

  private void answerSoon() {
    due = true;
    loop.defer(answer);
  }

  private void answerIfDue() {
    if (!due) {
      return;
    }
    List<Waiter> answered = List.copyOf(waiters);
    ByteBuffer full = page;
    int length = pageBytes();
    waiters.clear();
    page = EMPTY_PAGE;
    due = false;
    sealed = false;
    answered.forEach(waiter -> waiter.answer(full, length));
  }
}
