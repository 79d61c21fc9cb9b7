package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.BufferBudget;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The large values that one worker is putting together from stripes. None of it is promised: a
 * client whose value is not all here when it asks for the write sends it whole.
 */
final class StripeAssembler {
  /** A client that is alive finishes long before. */
  static final long PATIENCE_NS = SECONDS.toNanos(5);

  private static final int MAX_BYTES = 64 << 20;
  private static final int MAX_STAGES = 1024;

  private record Name(long keyHash, long id) {}

  private record Stage(ByteBuffer buffer, int valueBytes, BitSet units, long deadlineNs) {}

  private final Loop loop;
  private final Timer expiry = new Timer(this::expire);
  private final Request whole = new Request();

  /** Oldest first. */
  private final Map<Name, Stage> stages = new LinkedHashMap<>();

  private BufferBudget budget = BufferBudget.unlimited();
  private int bytes;

  StripeAssembler(Loop loop) {
    this.loop = loop;
  }

  /** Before the first stripe. */
  void keepWithin(BufferBudget budget) {
    this.budget = budget;
  }

  /** Keeps a stripe, if there is room for its value. */
  void add(Request request, long keyHash) {
    long stripe = request.stripe();
    Name name = new Name(keyHash, request.argument());
    Stage stage = stages.get(name);
    if (stage == null) {
      stage = begin(name, Stripe.valueBytes(stripe));
    }
    if (stage != null && stage.valueBytes() == Stripe.valueBytes(stripe)) {
      int at = Request.MAX_HEAD_BYTES + Stripe.offset(stripe);
      stage.buffer().put(at, request.buffer(), request.valueOffset(), request.valueLength());
      stage.units().set(Stripe.firstUnit(stripe), Stripe.firstUnit(stripe) + Stripe.units(stripe));
    }
  }

  /**
   * Shows the action a staged PUT as if it had come whole, and forgets its value. Returns false
   * instead if some of that is missing. The action must reply to the target that it is given.
   */
  boolean finish(
      Request request, long keyHash, ReplyTarget target, BiConsumer<Request, ReplyTarget> action) {
    Stage stage = stages.remove(new Name(keyHash, request.buffer().getLong(request.valueOffset())));
    if (stage == null) {
      return false;
    }
    Charged charged = new Charged(target, stage.buffer().capacity());
    try {
      boolean complete = stage.units().cardinality() == Stripe.unitsIn(stage.valueBytes());
      if (complete) {
        action.accept(
            request.unstage(stage.buffer(), Request.MAX_HEAD_BYTES, stage.valueBytes(), whole),
            charged);
      }
      return complete;
    } finally {
      releaseBuffer(stage);
      if (!charged.postponed) {
        budget.release(charged.poolBytes);
      }
    }
  }

  private @Nullable Stage begin(Name name, int valueBytes) {
    int capacity = BufferPool.capacityFor(Request.MAX_HEAD_BYTES + valueBytes);
    if (bytes + valueBytes > MAX_BYTES
        || stages.size() == MAX_STAGES
        || !budget.tryReserve(capacity)) {
      return null;
    }
    ByteBuffer buffer;
    try {
      buffer = loop.buffers().take(capacity);
    } catch (OutOfMemoryError e) {
      budget.release(capacity);
      throw e;
    }
    Stage stage = new Stage(buffer, valueBytes, new BitSet(), loop.nowNs() + PATIENCE_NS);
    stages.put(name, stage);
    bytes += valueBytes;
    if (!expiry.isScheduled()) {
      loop.schedule(expiry, stage.deadlineNs());
    }
    return stage;
  }

  private void releaseBuffer(Stage stage) {
    bytes -= stage.valueBytes();
    loop.buffers().release(stage.buffer());
  }

  private void expire() {
    for (Iterator<Stage> oldest = stages.values().iterator(); oldest.hasNext(); ) {
      Stage stage = oldest.next();
      if (stage.deadlineNs() > loop.nowNs()) {
        loop.schedule(expiry, stage.deadlineNs());
        return;
      }
      oldest.remove();
      releaseBuffer(stage);
      budget.release(stage.buffer().capacity());
    }
  }

  /**
   * Keeps a stage's room in the pool until its write is answered. The store has a copy of the value
   * until then, and the link, which saw only a small request, holds no room for that.
   */
  private final class Charged implements ReplyTarget {
    private final ReplyTarget target;
    private final int poolBytes;
    private boolean postponed;

    Charged(ReplyTarget target, int poolBytes) {
      this.target = target;
      this.poolBytes = poolBytes;
    }

    @Override
    public int begin(int replyBytes) {
      return target.begin(replyBytes);
    }

    @Override
    public ByteBuffer buffer() {
      return target.buffer();
    }

    @Override
    public boolean admits(int replyBytes) {
      return target.admits(replyBytes);
    }

    @Override
    public boolean mayWait() {
      return false;
    }

    @Override
    public long postpone() {
      postponed = true;
      return target.postpone();
    }

    @Override
    public void replyLater(long ticket, Status status, long number) {
      budget.release(poolBytes);
      target.replyLater(ticket, status, number);
    }
  }
}
