package io.batonkv.server.resp;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * SCAN, KEYS, DBSIZE and FLUSHALL: a walk over the keys of the whole cluster, a step at a time.
 *
 * <p>A key's <i>position</i> is 32 bits of its hash. A step takes all the keys from one position to
 * another, in every shard. So a cursor is only a position: it needs no state, means the same on
 * every node, and survives any failover. A key that exists throughout comes exactly once.
 */
final class KeyWalk {
  private static final long END = ShardLayout.POSITIONS;

  /** A scan's position has this many bits below those of a cursor. */
  private static final int LOW_BITS = Integer.SIZE - 1;

  private static final int MAX_REPLY_BYTES = 64 << 20;

  /** Held throughout, for the page that is on its way. */
  private static final int PAGE_BYTES = 1 << 20;

  /** What a key that was found takes of the heap, apart from its bytes. */
  private static final int KEY_BYTES = 32;

  private static final byte[] NO_KEY = {};
  private static final List<String> OTHER_TYPES = List.of("list", "set", "zset", "hash", "stream");

  private enum Goal {
    SCAN,
    KEYS,
    DBSIZE,
    FLUSH
  }

  private final CommandClient client;
  private final Session session;
  private final Runnable onDone;
  private final Goal goal;
  private final RespWriter listed;
  private Glob pattern = new Glob(new byte[] {'*'});
  private long cursor;
  private long count;

  // Of the step under way.
  private final BitSet unasked = new BitSet();
  private final List<byte[]> found = new ArrayList<>();
  private long foundBytes;
  private long stepEnd;
  private int deleting;
  private @Nullable CallFailure failure;

  /** The request for the next page, while that waits for memory. */
  private @Nullable Call unsent;

  /** Throws {@link RespError} unless the words are right. */
  KeyWalk(CommandClient client, Invocation command, Runnable onDone) {
    this.client = client;
    this.onDone = onDone;
    session = client.worker.session;
    listed = new RespWriter(client.worker.loop.buffers(), length -> {});
    RespArguments words = command.words();
    String name = command.command().name();
    goal = name.startsWith("flush") ? Goal.FLUSH : Goal.valueOf(name.toUpperCase(Locale.ROOT));
    if (goal == Goal.SCAN) {
      parseScan(words);
    } else if (goal == Goal.KEYS) {
      pattern = new Glob(words.bytes(1));
    } else if (words.count() > 2
        || (words.count() == 2 && !words.is(1, "sync") && !words.is(1, "async"))) {
      throw RespError.syntax();
    }
    CommandRules.checkKeys(client, pattern.prefix());
  }

  long bytes() {
    return PAGE_BYTES + foundBytes + listed.bytes.size();
  }

  boolean awaitsMemory() {
    return unsent != null;
  }

  /**
   * Asks for the next page, if there is memory for it. A closed connection has none, so its walk
   * ends here.
   */
  void proceed() {
    Call call = unsent;
    if (call != null && client.flow.affords(0)) {
      unsent = null;
      session.submit(call);
    }
  }

  /** Takes the next step, or replies if there is none. */
  void step() {
    if (cursor == END) {
      reply();
      return;
    }
    unasked.set(0, Shards.COUNT);
    stepEnd = END;
    ask(unasked, cursor << LOW_BITS, NO_KEY);
  }

  private void parseScan(RespArguments words) {
    try {
      long given = Long.parseUnsignedLong(words.quote(1));
      cursor = given < 0 ? END : Math.min(given, END);
    } catch (NumberFormatException e) {
      throw new RespError("ERR invalid cursor");
    }
    boolean strings = true;
    for (int i = 2; i < words.count(); i += 2) {
      int value = i + 1;
      if (value < words.count() && words.is(i, "match")) {
        pattern = new Glob(words.bytes(value));
      } else if (value < words.count() && words.is(i, "type")) {
        strings = words.is(value, "string");
        if (!strings && OTHER_TYPES.stream().noneMatch(type -> words.is(value, type))) {
          throw new RespError("ERR unknown type name '" + words.quote(value) + "'");
        }
      } else if (value == words.count() || !words.is(i, "count") || words.integer(value) < 1) {
        throw RespError.syntax();
      }
    }
    cursor = strings ? cursor : END;
  }

  /** The reply covers those of the shards that one worker serves. */
  private void ask(BitSet shards, long position, byte[] mark) {
    ByteBuffer value = ByteBuffer.allocate(ShardSet.BYTES + mark.length);
    value.put(ShardSet.put(value, 0, shards), mark);
    unsent =
        new Call(call -> client.guard(() -> onPage(call)))
            .prepare(Operation.SCAN, position, 0)
            .flag(Request.KEYS_ONLY)
            .key(pattern.prefix())
            .value(value);
    proceed();
  }

  private void onKey(byte[] key) {
    if (pattern.matches(key)) {
      found.add(key);
      foundBytes += KEY_BYTES + key.length;
    }
  }

  private void onPage(Call call) {
    CallFailure failed = call.failure();
    if (failed != null) {
      fail(failed);
      return;
    }
    BitSet covered;
    byte[] mark;
    try {
      if (call.valueLength() < ShardSet.BYTES) {
        throw new ProtocolException("a scan's page with no shards");
      }
      covered = ShardSet.read(call.valueBuffer(), call.valueOffset());
      mark =
          ScanPage.read(
              call.valueBuffer(),
              call.valueOffset() + ShardSet.BYTES,
              call.valueLength() - ShardSet.BYTES,
              (key, value, version, expiresAtMs) -> onKey(key));
    } catch (ProtocolException e) {
      fail(new CallFailure(CallFailure.Kind.UNAVAILABLE, "a node sent " + e.getMessage()));
      return;
    }

    long reached = call.number() == ScanPage.END ? END : call.number() >>> LOW_BITS;
    if (reached == cursor) {
      // It stopped at a locked key. If the shards have parted meanwhile, the rest begin again.
      ask(covered, call.number(), mark);
      return;
    }
    unasked.andNot(covered);
    stepEnd = Math.min(stepEnd, reached);
    if (unasked.isEmpty()) {
      endStep();
    } else {
      ask(unasked, cursor << LOW_BITS, NO_KEY);
    }
  }

  private void endStep() {
    List<byte[]> keys =
        found.stream()
            .filter(key -> positionOf(key) < stepEnd)
            .map(ByteBuffer::wrap)
            .distinct()
            .map(ByteBuffer::array)
            .toList();
    found.clear();
    foundBytes = 0;
    cursor = stepEnd;
    count += keys.size();
    if (goal == Goal.SCAN || goal == Goal.KEYS) {
      keys.forEach(listed::bulk);
    }

    if (goal == Goal.SCAN) {
      reply();
    } else if (goal == Goal.KEYS && listed.bytes.size() > MAX_REPLY_BYTES) {
      fail(
          new CallFailure(
              CallFailure.Kind.INVALID,
              "the reply to KEYS has at most " + MAX_REPLY_BYTES + " bytes in Baton; use SCAN"));
    } else if (goal == Goal.FLUSH && !keys.isEmpty()) {
      deleting = keys.size();
      keys.forEach(
          key ->
              session.submit(
                  new Call(call -> client.guard(() -> onDeleted(call)))
                      .prepare(Operation.DELETE, Request.ANY_VERSION, 0)
                      .key(key)));
    } else {
      step();
    }
  }

  private void onDeleted(Call call) {
    failure = failure == null ? call.failure() : failure;
    if (--deleting > 0) {
      return;
    } else if (failure == null) {
      step();
    } else {
      fail(failure);
    }
  }

  private void fail(CallFailure why) {
    boolean partly = goal == Goal.FLUSH && count > 0;
    client.out.error(
        partly
            ? new CallFailure(
                CallFailure.Kind.OUTCOME_UNKNOWN, why.message() + "; some keys may be left")
            : why);
    onDone.run();
  }

  private void reply() {
    RespWriter out = client.out;
    if (goal == Goal.SCAN) {
      out.array(2);
      out.bulk(Long.toString(cursor == END ? 0 : cursor));
    }
    switch (goal) {
      case SCAN, KEYS -> out.array((int) count);
      case DBSIZE -> out.integer(count);
      case FLUSH -> out.ok();
    }
    out.take(listed);
    onDone.run();
  }

  private static long positionOf(byte[] key) {
    return ScanPage.positionOf(Item.ofKey(key).keyHash()) >>> LOW_BITS;
  }
}
