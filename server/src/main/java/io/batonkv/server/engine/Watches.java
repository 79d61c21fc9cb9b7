package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.ChangePage.Kind;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.WatchPosition;
import io.batonkv.server.history.ChangeHistory;
import io.batonkv.server.history.PrefixHistory;
import io.batonkv.server.history.ShardHistory;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.Log;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@link Operation#MARK} and {@link Operation#WATCH} from the {@link ChangeHistory}, and
 * logs the orders that start and prolong histories. A request says all that there is to know of its
 * watch, so nothing is kept for a watcher but a request that waits.
 */
final class Watches implements ChangeHistory.Listener {
  private static final int MAX_PAGE_BYTES = 256 << 10;
  private static final int MAX_WAITING = 65_536;
  private static final long SWEEP_NS = SECONDS.toNanos(1);

  /** To drop this little would free no room worth having. */
  private static final long NEGLIGIBLE_BYTES = 256 << 10;

  /** How long a request waits for its history to start, before its client asks again. */
  private static final long START_WAIT_NS = MILLISECONDS.toNanos(100);

  /** A prefix is in use for this long after a request, and so cannot give way to a new one. */
  private static final long IN_USE_NS = SECONDS.toNanos(3);

  /** A history outlasts its time by this much, in case an order to prolong it is on its way. */
  private static final long GRACE_MS = SECONDS.toMillis(5);

  /** A history is ordered for longer than was asked, by this part, so that orders are rare. */
  private static final int SPARE_TIME_DIVISOR = 4;

  private final Loop loop;
  private final Log log;
  private final WorkerState contents;
  private final ChangeHistory histories;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final ExpiryClock clock;
  private final int worker;
  private final int workers;
  private final Map<PrefixHistory, Watchers> inUse = new LinkedHashMap<>();
  private final Timer sweep = new Timer(this::sweep);
  private int waiting;
  private long requests;

  // The page that is being made, and the positions that its request has named.
  private final List<ByteBuffer> parts = new ArrayList<>();
  private final long[] positions = new long[Shards.COUNT];
  private final ShardHistory.Reader addChanges = (from, changes) -> add(changes);
  private int pageBytes;

  Watches(
      Loop loop,
      int worker,
      WorkerState contents,
      Log log,
      WritePipeline pipeline,
      ServingState servingState,
      StoreSettings settings) {
    this.loop = loop;
    this.worker = worker;
    this.contents = contents;
    this.log = log;
    this.pipeline = pipeline;
    this.servingState = servingState;
    clock = settings.clock();
    workers = settings.workers();
    histories = contents.history();
    histories.limitFor(settings.capacity().maxBytes(), workers);
    histories.setListener(this);
    sweepLater();
  }

  /** As {@link Store#execute}. */
  boolean execute(Request request, ReplyTarget target) {
    BitSet elsewhere = ShardSet.read(request.buffer(), request.valueOffset());
    BitSet shards = new BitSet(Shards.COUNT);
    boolean marks = request.operation() == Operation.MARK;
    int at = request.valueOffset() + ShardSet.BYTES;
    for (int shard = elsewhere.nextSetBit(0); shard >= 0; shard = elsewhere.nextSetBit(shard + 1)) {
      shards.set(
          shard, WorkerState.ownerOf(shard, workers) == worker && servingState.serves(shard));
      positions[shard] = marks ? 0 : request.buffer().getLong(at);
      at += Long.BYTES;
    }
    elsewhere.andNot(shards);
    if (shards.isEmpty() || waiting >= MAX_WAITING) {
      target.reply(Status.MOVED, servingState.mapVersion(), 0);
      return true;
    }
    byte[] prefix = new byte[request.keyLength()];
    request.buffer().get(request.keyOffset(), prefix);
    parts.clear();
    pageBytes = 0;
    requests++;
    PrefixHistory history = marks ? mark(prefix, shards, request) : read(prefix, shards, request);
    long waitNs = marks ? START_WAIT_NS : MILLISECONDS.toNanos(request.argument());
    if (history != null && parts.isEmpty() && elsewhere.isEmpty() && waitNs > 0) {
      watchersOf(history).add(target, waitNs);
      return true;
    }
    return reply(elsewhere, target);
  }

  /** A shard is no longer served here, so those who wait for it must look elsewhere. */
  void onShardClosed() {
    inUse.values().forEach(Watchers::wake);
  }

  @Override
  public void onChange(PrefixHistory history, int shard, ByteBuffer buffer, int at, int bytes) {
    Watchers watchers = inUse.get(history);
    if (watchers != null && servingState.isOpen(shard)) {
      watchers.onChange(buffer, at, bytes);
    }
  }

  @Override
  public void onRevised(PrefixHistory history, int shard) {
    sweepLater();
    Watchers watchers = inUse.get(history);
    if (watchers != null && servingState.isOpen(shard)) {
      watchers.ordered.clear(shard);
      watchers.wake();
    }
  }

  /** Adds the end of each shard that has a history, and starts one for the others. */
  private @Nullable PrefixHistory mark(byte[] prefix, BitSet shards, Request request) {
    if (request.argument() != 0) {
      pipeline.hold(MILLISECONDS.toNanos(request.argument()));
    }
    long nowMs = clock.nowMs();
    PrefixHistory history = histories.find(prefix);
    if (history == null && inUse.containsKey(histories.nextToGo())) {
      addMark(Kind.TOO_MANY_PREFIXES, shards.nextSetBit(0), ChangeHistory.MAX_PREFIXES);
      return null;
    } else if (history == null) {
      history = histories.open(prefix, nowMs);
      sweepLater();
    }
    boolean logged = keep(history, shards, request.ttlMs(), true);
    for (int shard = shards.nextSetBit(0); shard >= 0; shard = shards.nextSetBit(shard + 1)) {
      ShardHistory kept = keptOf(history, shard, nowMs);
      boolean locked = !contents.transactions().intents(shard).isEmpty();
      if (kept != null) {
        addMark(locked ? Kind.LOCKED : Kind.END, shard, kept.end());
      } else if (!logged || (servingState.hasTooFewCopies(shard) && pipeline.isSettled(shard))) {
        // A record that was still on its way would move this position.
        addMark(locked ? Kind.FROZEN_LOCKED : Kind.FROZEN, shard, frozenPosition(shard));
      }
    }
    return history;
  }

  /** Adds the changes after the request's positions, or says why it cannot. */
  private @Nullable PrefixHistory read(byte[] prefix, BitSet shards, Request request) {
    long nowMs = clock.nowMs();
    PrefixHistory history = histories.find(prefix);
    // A full page leaves some shards out, so they take turns at being first.
    int first = Shards.of(Hash.mix(requests));
    for (int i = 0; i < Shards.COUNT && pageBytes < MAX_PAGE_BYTES; i++) {
      int shard = (first + i) % Shards.COUNT;
      if (!shards.get(shard)) {
        continue;
      }
      ShardHistory kept = history == null ? null : keptOf(history, shard, nowMs);
      long position = positions[shard];
      if ((kept == null || !kept.read(position, addChanges)) && position != frozenPosition(shard)) {
        addMark(kept != null && kept.hasDropped(position) ? Kind.BEHIND : Kind.UNKNOWN, shard, 0);
      }
    }
    if (history != null) {
      keep(history, shards, request.ttlMs(), false);
    }
    return history;
  }

  /**
   * Logs an order for each shard that would not keep its history for so long. Returns false if the
   * disk has refused them.
   */
  private boolean keep(PrefixHistory history, BitSet shards, long keepMs, boolean mayStart) {
    Watchers watchers = watchersOf(history);
    long nowMs = clock.nowMs();
    long untilMs = nowMs + keepMs + keepMs / SPARE_TIME_DIVISOR;
    long start = WatchPosition.first(contents.table().region().layout().nonce() + loop.nowNs());
    boolean crowded = histories.isCrowded(history);
    long refusals = pipeline.refusals();
    long changes = pipeline.changes();
    for (int shard = shards.nextSetBit(0); shard >= 0; shard = shards.nextSetBit(shard + 1)) {
      ShardHistory kept = history.of(shard, nowMs);
      if ((kept == null ? mayStart : crowded || kept.untilMs() < nowMs + keepMs)
          && !watchers.ordered.get(shard)
          && !servingState.hasTooFewCopies(shard)
          && !pipeline.isSwamped()) {
        watchers.ordered.set(shard);
        pipeline.intake.follow(
            HistoryRecord.keep(shard, history.prefix(), start, nowMs, untilMs)
                .order(servingState.epoch(shard), contents.index(shard) + 1));
      }
    }
    if (pipeline.changes() != changes) {
      pipeline.append();
    }
    if (pipeline.refusals() != refusals) {
      watchers.ordered.clear();
    }
    return pipeline.refusals() == refusals;
  }

  /** A shard that takes no writes cannot prolong its history, which therefore does not lapse. */
  private @Nullable ShardHistory keptOf(PrefixHistory history, int shard, long nowMs) {
    return history.of(shard, servingState.hasTooFewCopies(shard) ? 0 : nowMs);
  }

  /** It lets a store that takes no writes be backed up, though it can start no history. */
  private long frozenPosition(int shard) {
    return WatchPosition.first(contents.log(shard).applied() + 1);
  }

  private Watchers watchersOf(PrefixHistory history) {
    Watchers watchers =
        inUse.computeIfAbsent(
            history, unused -> new Watchers(loop, clock::leadMs, more -> waiting += more));
    watchers.askedAtNs = loop.nowNs();
    return watchers;
  }

  private void addMark(Kind kind, int shard, long position) {
    ByteBuffer mark = ByteBuffer.allocate(ChangePage.HEADER_BYTES).order(LITTLE_ENDIAN);
    ChangePage.putMark(mark, kind, shard, position);
    add(mark.flip());
  }

  /** Returns false if the page has no room, which it always has for its first part. */
  private boolean add(ByteBuffer part) {
    if (pageBytes > 0 && pageBytes + part.limit() > MAX_PAGE_BYTES) {
      return false;
    }
    pageBytes += part.limit();
    return parts.add(part);
  }

  private boolean reply(BitSet elsewhere, ReplyTarget target) {
    int bytes = ShardSet.BYTES + pageBytes;
    // A request that must come again for room will find more changes, so the room is rounded up.
    int rounded = Math.min(ShardSet.BYTES + MAX_PAGE_BYTES, 2 * Integer.highestOneBit(bytes));
    boolean answered = true;
    if (!target.admits(bytes)) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (target.hasRoomFor(Math.max(bytes, rounded))) {
      int at = target.reply(Status.OK, clock.leadMs(), bytes);
      at = ShardSet.put(target.buffer(), at, elsewhere);
      for (ByteBuffer part : parts) {
        target.buffer().put(at, part, 0, part.limit());
        at += part.limit();
      }
    } else {
      answered = false;
    }
    parts.clear();
    return answered;
  }

  private void sweepLater() {
    if (!sweep.isScheduled() && !(histories.isEmpty() && inUse.isEmpty())) {
      loop.schedule(sweep, loop.nowNs() + SWEEP_NS);
    }
  }

  private void sweep() {
    long nowNs = loop.nowNs();
    inUse.values().removeIf(each -> each.isEmpty() && nowNs - each.askedAtNs > IN_USE_NS);
    inUse.forEach(
        (history, watchers) -> {
          // An order may have been cut from the log, and is then never applied.
          watchers.ordered.clear();
          // Only a watch that is still open asks again, and so keeps its prefix from giving way.
          if (histories.isCrowded(history) || servingState.leaseLeftNs() == 0) {
            watchers.wake();
          }
        });
    // A copy that is behind may have yet to hear that a history was prolonged.
    if (servingState.isUpToDate()) {
      histories.forgetLapsed(clock.nowMs() - GRACE_MS, inUse.keySet());
    }
    // The next snapshot must hold the history, and on a tight disk entries come first.
    if (histories.bytes() > Math.max(log.room(), NEGLIGIBLE_BYTES)) {
      histories.trimTo(histories.bytes() / 2);
    }
    sweepLater();
  }
}
