package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.WatchPosition;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides what to ask of the nodes about one prefix, and reads their pages. It either marks where
 * each shard's changes end, or follows them from such positions. It has no thread and sends
 * nothing.
 *
 * <p>As in a scan, it first asks for all shards together. A reply names those that its worker does
 * not serve, which from then on are a group of their own. So there comes to be one group, and one
 * waiting request, for each worker of the cluster.
 */
public final class ChangeFeed {
  /** Shards that are asked for in one request. */
  public static final class Group {
    private final BitSet shards;
    private final int generation;

    /** Whether one worker has served all of it. */
    private boolean settled;

    private Group(BitSet shards, int generation) {
      this.shards = shards;
      this.generation = generation;
    }
  }

  private final Operation operation;
  private final byte[] prefix;
  private final BitSet shards;
  private final long keepMs;
  private final long argument;
  private final long[] positions;

  /** The groups that have no request out. */
  private final Queue<Group> idle = new ArrayDeque<>();

  /** The shards of which no node has yet given a mark, or accepted the position. */
  private final BitSet unheard;

  private int generation;

  private ChangeFeed(
      Operation operation,
      byte[] prefix,
      BitSet shards,
      long keepMs,
      long argument,
      long[] positions) {
    this.operation = operation;
    this.prefix = prefix;
    this.keepMs = keepMs;
    this.argument = argument;
    this.positions = positions;
    this.shards = shards;
    unheard = (BitSet) shards.clone();
    askForAll();
  }

  /** One that gets a mark of each shard. See {@link Operation#MARK} for the numbers. */
  public static ChangeFeed marking(byte[] prefix, BitSet shards, long keepMs, long holdMs) {
    return new ChangeFeed(Operation.MARK, prefix, shards, keepMs, holdMs, new long[Shards.COUNT]);
  }

  /** One that gets the changes after these positions. See {@link Operation#WATCH}. */
  public static ChangeFeed following(
      byte[] prefix, BitSet shards, long keepMs, long waitMs, long[] positions) {
    return new ChangeFeed(Operation.WATCH, prefix, shards, keepMs, waitMs, positions.clone());
  }

  public boolean hasHeardOfAllShards() {
    return unheard.isEmpty();
  }

  /** Takes out a group that is to be asked for, or returns null if there is none. */
  public @Nullable Group pollIdle() {
    if (unheard.isEmpty()) {
      return idle.poll();
    }
    // Nobody takes the changes before all shards have answered, so the others would only pile up.
    Group wanted =
        idle.stream().filter(group -> group.shards.intersects(unheard)).findFirst().orElse(null);
    idle.remove(wanted);
    return wanted;
  }

  public void prepare(Call call, Group group) {
    boolean follows = operation == Operation.WATCH;
    int count = follows ? group.shards.cardinality() : 0;
    ByteBuffer value = ByteBuffer.allocate(ShardSet.BYTES + count * Long.BYTES);
    value.order(LITTLE_ENDIAN).position(ShardSet.put(value, 0, group.shards));
    for (int shard = -1; value.hasRemaining(); ) {
      shard = group.shards.nextSetBit(shard + 1);
      value.putLong(positions[shard]);
    }
    // A position that no node has seen is answered at once, so that a bad one is known at once.
    boolean prompt = follows && group.shards.intersects(unheard);
    call.prepare(operation, prompt ? 0 : argument, keepMs).key(prefix).value(value.flip());
  }

  /** The group's call has failed. Returns false if it was no longer wanted. */
  public boolean onFailure(Group group) {
    return group.generation == generation && idle.add(group);
  }

  /**
   * Takes the reply to the group's call, and hands on its entries, each shard's in order. After an
   * exception the feed is of no use.
   */
  public void onPage(Group group, ByteBuffer page, long leadMs, Consumer<FeedEntry> sink)
      throws ProtocolException {
    if (group.generation != generation) {
      return;
    }
    require(page.limit() >= ShardSet.BYTES, "is cut short");
    BitSet elsewhere = ShardSet.read(page, 0);
    elsewhere.and(group.shards);
    group.shards.andNot(elsewhere);

    require(!group.shards.isEmpty(), "is of none of the shards that were asked for");
    for (int at = ShardSet.BYTES; at < page.limit(); at += ChangePage.bytes(page, at)) {
      FeedEntry entry = entryAt(page, at, leadMs);
      // One page answers all the requests that wait at a worker, whichever shards they named.
      if (group.shards.get(entry.shard()) && advance(entry)) {
        sink.accept(entry);
      }
    }
    if (operation == Operation.MARK) {
      group.shards.and(unheard);
    } else {
      unheard.andNot(group.shards);
    }
    regroup(group, elsewhere);
  }

  /** Returns false for a change that a request which waits for a mark has been sent. */
  private boolean advance(FeedEntry entry) throws ProtocolException {
    if (!entry.kind().isChange()) {
      unheard.clear(entry.shard());
      return true;
    } else if (operation == Operation.MARK) {
      return false;
    }
    require(
        WatchPosition.distance(positions[entry.shard()], entry.position()) == 1, "is out of order");
    positions[entry.shard()] = entry.position();
    return true;
  }

  private void regroup(Group group, BitSet elsewhere) {
    if (group.settled && !elsewhere.isEmpty() && operation == Operation.WATCH) {
      // Shards have moved. If groups only ever split, there would come to be one for each shard.
      askForAll();
      return;
    }
    group.settled = true;
    if (!group.shards.isEmpty()) {
      idle.add(group);
    }
    if (!elsewhere.isEmpty()) {
      idle.add(new Group(elsewhere, generation));
    }
  }

  /** Begins again with one group. Replies for the earlier groups are ignored. */
  private void askForAll() {
    idle.clear();
    idle.add(new Group((BitSet) shards.clone(), ++generation));
  }

  private static FeedEntry entryAt(ByteBuffer page, int at, long leadMs) throws ProtocolException {
    ChangePage.Kind kind = ChangePage.kindAt(page, at, page.limit());
    if (kind == null) {
      throw new ProtocolException("a page of changes that has a malformed entry");
    }
    byte[] key = new byte[ChangePage.keyLength(page, at)];
    byte[] value = new byte[ChangePage.valueLength(page, at)];
    page.get(at + ChangePage.HEADER_BYTES, key);
    page.get(at + ChangePage.HEADER_BYTES + key.length, value);
    long expiresAtMs = ChangePage.expiresAtMs(page, at);
    return new FeedEntry(
        kind,
        ChangePage.shard(page, at),
        ChangePage.position(page, at),
        key,
        value,
        ChangePage.version(page, at),
        expiresAtMs == 0 ? 0 : expiresAtMs - leadMs);
  }

  private static void require(boolean valid, String problem) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a page of changes that " + problem);
    }
  }
}
