package io.batonkv.server.engine;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.LeaseGrant;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.ReadReport;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.log.Log;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.rpc.Channel;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Carries out the requests for one worker's shards. */
public final class Store {
  /** An entry is still read for this long after its expiry, while a renewal of it is committed. */
  public static final long RENEWAL_GRACE_MS = 100;

  /** The number of a {@link Status#FULL} reply when it is the disk that has no room. */
  public static final long DISK_IS_FULL = 0;

  /** Room for 65 million writes a second before versions run ahead of the clock. */
  private static final int VERSIONS_PER_MS_SHIFT = 16;

  /** In the year 4199. However wrong a clock is, half of all versions are left. */
  private static final long MAX_VERSION_MS = 1L << 46;

  private final int worker;
  private final Table table;
  private final StoreSettings settings;
  private final WorkerCounters counters;
  final WritePipeline pipeline;

  private final KeyLocks locks;
  final Coordinator coordinator;
  private final Scanner scanner;
  private final Watches watches;

  private final RangeReader ranges;
  private final ExpirySweeper sweeper;
  private final @Nullable Evictor evictor;
  private final ServingState servingState;
  private final Replica replica;
  private final StripeAssembler stages;
  private final RegionLookup otherShards;
  private final Item key = new Item();

  /** The log must end with the last change that the contents have. */
  public Store(
      Loop loop,
      int worker,
      WorkerState contents,
      Log log,
      StoreSettings settings,
      WorkerCounters counters) {
    this.worker = worker;
    this.settings = settings;
    this.counters = counters;
    table = contents.table();
    servingState = new ServingState(loop::nowNs);
    Capacity capacity = settings.capacity();
    capacity.add(contents.charge());
    // Recovered contents have a floor that is on the disk, and must not jump past it unrecorded.
    if (contents.lastVersion() == 0) {
      contents.issueVersionsAbove(versionAt(settings.clock().nowMs()));
    }
    pipeline = new WritePipeline(loop, log, contents, servingState, settings, counters);
    locks = new KeyLocks(loop, table, pipeline);
    coordinator =
        new Coordinator(loop, worker, settings, contents, pipeline, servingState, locks, counters);
    for (int shard = worker; shard < Shards.COUNT; shard += settings.workers()) {
      coordinator.lead(shard);
    }
    UsageSketch usage = capacity.usage();
    evictor =
        usage == null
            ? null
            : new Evictor(loop, worker, table, usage, pipeline, locks, servingState, settings);
    watches = new Watches(loop, worker, contents, log, pipeline, servingState, settings);
    replica =
        new Replica(contents, pipeline, coordinator, watches, evictor, servingState, capacity, log);
    OrderedIndex index = new OrderedIndex(loop, table, capacity, servingState);
    capacity.enrol(index);
    PageBuilder page = new PageBuilder(table, pipeline, settings.clock());
    ranges = new RangeReader(contents, locks, index, page);
    scanner = new Scanner(contents, locks, index, ranges, page);
    stages = new StripeAssembler(loop);
    otherShards = new RegionLookup(table.region(), servingState, settings.clock());
    sweeper = new ExpirySweeper(loop, table, pipeline, locks, servingState, settings.clockMs());
    capacity.enrol(sweeper);
  }

  /** A predecessor that kept nothing has left no versions to go by, but none was past this. */
  public static long versionAt(long nowMs) {
    return Math.min(nowMs, MAX_VERSION_MS) << VERSIONS_PER_MS_SHIFT;
  }

  /**
   * Gives the request exactly one reply, now or later. Returns false instead, having done nothing,
   * if it must wait until the store {@link #hasRoom}, or the target has room for the reply.
   */
  public boolean execute(Request request, long keyHash, ReplyTarget target) {
    switch (request.operation()) {
      case GET -> {
        return get(request, keyHash, target);
      }
      case PUT -> {
        return request.isStaged()
            ? writeStaged(request, keyHash, target)
            : write(request, keyHash, target, WorkerCounters.Event.REQUESTS_PUT);
      }
      case DELETE -> {
        return write(request, keyHash, target, WorkerCounters.Event.REQUESTS_DELETE);
      }
      case INCREMENT -> {
        return write(request, keyHash, target, WorkerCounters.Event.REQUESTS_INCREMENT);
      }
      case EXPIRE -> {
        return write(request, keyHash, target, WorkerCounters.Event.REQUESTS_EXPIRE);
      }
      case COMMIT -> {
        return write(request, keyHash, target, WorkerCounters.Event.REQUESTS_COMMIT);
      }
      case VALIDATE -> validate(request, keyHash, target);
      case RESERVE -> reserve(request, keyHash, target);
      case SCAN -> {
        return scan(request, target);
      }
      case RANGE -> {
        return range(request, target);
      }
      case MARK, WATCH -> {
        return watch(request, target);
      }
      case GET_STRIPE -> {
        return getStripe(request, keyHash, target);
      }
      case STAGE -> {
        counters.add(WorkerCounters.Event.REQUESTS_STRIPE);
        stages.add(request, keyHash);
        target.reply(Status.OK, 0, 0);
      }
      // A link that has a rail answers this itself.
      case RAILS -> target.reply(Status.ABSENT, 0, 0);
      case LEASE -> {
        return grantLease(request, target);
      }
      case MAP -> sendMap(request.argument(), target);
    }
    return true;
  }

  /** Answers a GET of another worker's key, if the region can. Otherwise it returns false. */
  public boolean tryRead(Request request, long keyHash, ReplyTarget target) {

    RegionLookup.Outcome outcome = otherShards.tryGet(request, keyHash, target);
    switch (outcome) {
      case FOUND -> onHit(keyHash);
      case ABSENT -> counters.add(WorkerCounters.Event.GETS_RPC_MISSES);
      case UNKNOWN -> {
        return false;
      }
    }
    counters.add(WorkerCounters.Event.REQUESTS_GET);
    return true;
  }

  /** Charges the values that are being put together from stripes to the node's pool. */
  public void keepWithin(BufferBudget budget) {
    stages.keepWithin(budget);
  }

  /**
   * Lets the node's stores call on each other, for transactions and to free room.
   *
   * @param stores gives each worker's, once requests come
   * @param wake ends the sleep of this worker's thread, from any other
   */
  public void connect(IntFunction<Store> stores, Runnable wake) {
    sweeper.wakeBy(wake);
    coordinator.router().connect(other -> stores.apply(other).coordinator.router(), wake);
  }

  /** Says that requests for these keys come next. */
  public void prefetch(long[] keyHashes, int count) {
    table.prefetch(keyHashes, count);
  }

  /** The cluster's time. */
  public long nowMs() {
    return settings.clock().nowMs();
  }

  /** Its place among the node's workers. */
  public int worker() {
    return worker;
  }

  public RequestMeter meter() {
    return pipeline.meter;
  }

  public Replica replica() {
    return replica;
  }

  public ServingState servingState() {
    return servingState;
  }

  /** Takes a new map, and its bytes for clients, before any shard is opened by it. */
  public void setMap(ClusterMap map, byte[] bytes) {
    servingState.setMap(map.version(), bytes);
    servingState.setEpochs(map);
    replica.contents().issueVersionsAbove(map.versionFloor());
  }

  /** Whether this node is the primary of a key of this worker's, and has its lease. */
  public boolean serves(long keyHash) {
    return servingState.serves(Shards.of(keyHash));
  }

  /**
   * Whether the node is in no cluster, so that this worker's writes take effect in the order in
   * which it takes them.
   */
  public boolean isAlone() {
    return pipeline.isAlone();
  }

  public boolean hasRoom() {
    return pipeline.hasRoom();
  }

  /** Finishes the writes that have been committed since the last call. Returns how much it did. */
  public int poll() {
    int count =
        pipeline.poll()
            + coordinator.poll()
            + (table.poll() ? 1 : 0)
            + (evictor != null && evictor.poll() ? 1 : 0);
    sweeper.poll();
    return count;
  }

  /** Hands the log all that has been decided, without waiting for the end of the pass. */
  public void flush() {
    pipeline.flush();
  }

  private boolean get(Request request, long keyHash, ReplyTarget target) {
    int shard = Shards.of(keyHash);
    if (!servingState.serves(shard)) {
      turnAway(Status.MOVED, target);
    } else if (!locks.admitsRead(keyHash, target)) {
      return true;
    } else if (!table.find(
        keyHash, key.key(request.buffer(), request.keyOffset(), request.keyLength()))) {
      counters.add(WorkerCounters.Event.GETS_RPC_MISSES);
      target.reply(Status.ABSENT, table.absence(keyHash), 0);
    } else if (pipeline.hasLapsed(key)) {
      if (!hasRoom()) {
        return false;
      }
      if (pipeline.putsOff(shard)) {
        turnAway(Status.MOVED, target);
      } else {
        counters.add(WorkerCounters.Event.GETS_RPC_MISSES);
        pipeline.intake.reportExpired(request, keyHash, target);
      }
    } else if (isLongExpired()) {
      // A renewal was decided in time, but is stuck. Neither the entry nor its absence can be told.
      turnAway(Status.MOVED, target);
    } else if (request.argument() > 0 && table.valueLength() > request.argument()) {
      onHit(keyHash);
      int at = target.reply(Status.STRIPED, table.version(), Reply.STRIPED_BYTES);
      target
          .buffer()
          .putInt(at, table.valueLength())
          .putLong(at + Integer.BYTES, settings.clock().toWallMs(table.expiresAtMs()));
    } else if (!replyWithEntry(keyHash, target)) {
      return false;
    }
    counters.add(WorkerCounters.Event.REQUESTS_GET);
    return true;
  }

  private void onHit(long keyHash) {
    pipeline.uses.onUse(keyHash);
    counters.add(WorkerCounters.Event.GETS_RPC_HITS);
  }

  private boolean isLongExpired() {
    long expiresAtMs = table.expiresAtMs();
    return expiresAtMs != 0 && settings.clock().nowMs() - expiresAtMs > RENEWAL_GRACE_MS;
  }

  /** Replies with the entry that the table has found. Returns false if the reply must wait. */
  private boolean replyWithEntry(long keyHash, ReplyTarget target) {
    long expiresAtMs = table.expiresAtMs();
    int valueBytes = table.valueLength();
    int bytes = expiresAtMs == 0 ? valueBytes : valueBytes + Reply.EXPIRY_BYTES;
    if (!target.admits(bytes)) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (!target.hasRoomFor(bytes)) {
      return false;
    } else {
      int at = target.reply(expiresAtMs == 0 ? Status.OK : Status.EXPIRING, table.version(), bytes);
      table.copyValue(target.buffer(), at);
      table.onRead(keyHash, key);
      onHit(keyHash);
      if (expiresAtMs != 0) {
        target.buffer().putLong(at + valueBytes, settings.clock().toWallMs(expiresAtMs));
      }
    }
    return true;
  }

  /** The GET took effect when it named the version, so an expiry since then does not matter. */
  private boolean getStripe(Request request, long keyHash, ReplyTarget target) {
    long stripe = request.stripe();
    if (!servingState.serves(Shards.of(keyHash))
        || !table.find(keyHash, key.key(request.buffer(), request.keyOffset(), request.keyLength()))
        || table.version() != request.argument()
        || table.valueLength() != Stripe.valueBytes(stripe)) {
      target.reply(Status.CONFLICT, 0, 0);
    } else if (!target.admits(Stripe.bytes(stripe))) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (!target.hasRoomFor(Stripe.bytes(stripe))) {
      return false;
    } else {
      int at = target.reply(Status.OK, table.version(), Stripe.bytes(stripe));
      table.copyValue(Stripe.offset(stripe), Stripe.bytes(stripe), target.buffer(), at);
    }
    counters.add(WorkerCounters.Event.REQUESTS_STRIPE);
    return true;
  }

  private boolean writeStaged(Request request, long keyHash, ReplyTarget target) {
    if (!hasRoom()) {
      return false;
    }
    if (!stages.finish(
        request,
        keyHash,
        target,
        (whole, to) -> {
          // A stage cannot wait for room, but the whole value that its client then sends can.
          if (!write(whole, keyHash, to, WorkerCounters.Event.REQUESTS_PUT)) {
            to.reply(Status.UNSTAGED, 0, 0);
          }
        })) {
      target.reply(Status.UNSTAGED, 0, 0);
    }
    return true;
  }

  private boolean write(
      Request request, long keyHash, ReplyTarget target, WorkerCounters.Event event) {
    if (!hasRoom()) {
      return false;
    }
    int shard = Shards.of(keyHash);
    if (!servingState.serves(shard)
        || request.mapVersion() < servingState.epoch(shard)
        || (pipeline.putsOff(shard) && !servingState.hasTooFewCopies(shard))) {
      turnAway(Status.MOVED, target);
    } else if (servingState.hasTooFewCopies(shard)) {
      turnAway(Status.TOO_FEW_COPIES, target);
    } else if (request.operation() == Operation.COMMIT) {
      coordinator.commit(request, shard, target);
    } else if (locks.admitsWrite(request, keyHash, target)
        && !pipeline.intake.write(request, keyHash, target)) {
      return false;
    }
    counters.add(event);
    return true;
  }

  private void validate(Request request, long keyHash, ReplyTarget target) {
    if (servingState.serves(Shards.of(keyHash))) {
      counters.add(WorkerCounters.Event.REQUESTS_VALIDATE);
      key.key(request.buffer(), request.keyOffset(), request.keyLength());
      long ticket = request.buffer().getLong(request.valueOffset());
      long seenExpiry = request.buffer().getLong(request.valueOffset() + Long.BYTES);
      boolean valid =
          coordinator.participant().validate(keyHash, key, request.argument(), seenExpiry, ticket);
      target.reply(valid ? Status.OK : Status.CONFLICT, 0, 0);
    } else {
      turnAway(Status.MOVED, target);
    }
  }

  private void reserve(Request request, long keyHash, ReplyTarget target) {
    if (servingState.serves(Shards.of(keyHash))) {
      counters.add(WorkerCounters.Event.REQUESTS_RESERVE);
      locks.reserve(keyHash, request.argument(), request.ttlMs(), target);
    } else {
      turnAway(Status.MOVED, target);
    }
  }

  private void turnAway(Status status, ReplyTarget target) {
    counters.add(WorkerCounters.Event.REQUESTS_TURNED_AWAY);
    target.reply(status, servingState.mapVersion(), 0);
  }

  /** A page may be one entry of any size, which is not known until the page is made. */
  private boolean scan(Request request, ReplyTarget target) {
    BitSet served = servingState.servedShards(worker, settings.workers());
    if (!served.intersects(ShardSet.read(request.buffer(), request.valueOffset()))) {
      turnAway(Status.MOVED, target);
    } else if (!target.admits(Limits.MAX_VALUE_BYTES)) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (target.hasRoomFor(
        request.wantsKeysOnly() ? 2 * PageBuilder.MAX_BYTES : Channel.MAX_BODY_BYTES)) {
      scanner.scan(request, served, target);
    } else {
      return false;
    }
    counters.add(WorkerCounters.Event.REQUESTS_SCAN);
    return true;
  }

  private boolean range(Request request, ReplyTarget target) {
    BitSet served = servingState.servedShards(worker, settings.workers());
    if (!served.get(ShardSet.lowest(request.buffer(), request.valueOffset()))) {
      turnAway(Status.MOVED, target);
    } else if (!ranges.read(request, served, target)) {
      return false;
    }
    counters.add(WorkerCounters.Event.REQUESTS_RANGE);
    return true;
  }

  private boolean watch(Request request, ReplyTarget target) {
    boolean taken = watches.execute(request, target);
    if (taken) {
      counters.add(WorkerCounters.Event.REQUESTS_WATCH);
    }
    return taken;
  }

  private void sendMap(long knownVersion, ReplyTarget target) {
    byte[] map = servingState.mapVersion() > knownVersion ? servingState.mapBytes() : new byte[0];
    int at = target.reply(Status.OK, servingState.mapVersion(), map.length);
    target.buffer().put(at, map);
  }

  private boolean grantLease(Request request, ReplyTarget target) {
    ByteBuffer changes = table.region().layout().changesSince(request.argument());
    if (!target.hasRoomFor(LeaseGrant.BYTES + changes.limit())) {
      return false;
    }
    counters.add(WorkerCounters.Event.REQUESTS_LEASE);
    if (ReadReport.isIn(request)) {
      counters.add(WorkerCounters.Event.GETS_ONE_SIDED_HITS, ReadReport.hits(request));
      counters.add(WorkerCounters.Event.GETS_ONE_SIDED_MISSES, ReadReport.misses(request));
    }
    int at =
        target.reply(Status.OK, pipeline.uses.onLease(request), LeaseGrant.BYTES + changes.limit());
    long leaseNs = Math.min(settings.leaseNs(), servingState.leaseLeftNs());
    LeaseGrant.put(
        target.buffer(),
        at,
        leaseNs,
        servingState.mapVersion(),
        settings.clock().nowMs(),
        settings.clock().leadMs());
    target.buffer().put(at + LeaseGrant.BYTES, changes, 0, changes.limit());
    return true;
  }
}
