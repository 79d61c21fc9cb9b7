package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.HOURS;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ChangeFeed;
import io.batonkv.client.internal.FeedEntry;
import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.table.Table;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Watches the shards that have keys, and now and then rests and goes on from its cursor. It must
 * see each key's versions grow, every put that was acknowledged, and at last what the table has.
 */
final class SimulatedWatcher {
  static final byte[] PREFIX = {};

  private static final long KEEP_MS = HOURS.toMillis(24);

  private final World world;
  private final SimulatedClient client;
  private final BitSet shards = new BitSet();
  private final long[] positions = new long[Shards.COUNT];
  private final Map<String, FeedEntry> latest = new HashMap<>();
  private final Set<String> unseenPuts = new HashSet<>();
  private final Set<String> seenPuts = new HashSet<>();

  /** Null while it rests, and once it has ended. */
  private ChangeFeed feed;

  private long openedAtNs = Attempt.NEVER;
  private boolean frozen;
  private boolean ended;

  SimulatedWatcher(World world) {
    this.world = world;
    client = new SimulatedClient(world, World.MACHINES);
    world.keys.forEach(key -> shards.set(key.shard));
    open();
  }

  void onAcknowledged(SimulatedKey key, long version, long startNs) {
    String put = new String(key.bytes, UTF_8) + " at " + version;
    if (startNs > openedAtNs && !seenPuts.contains(put)) {
      unseenPuts.add(put);
    }
  }

  /** Of a cluster that has fallen quiet: what it has yet to see, or an empty string. */
  String problem() {
    if (ended || world.invariants.hasExcused()) {
      return "";
    } else if (openedAtNs == Attempt.NEVER || !unseenPuts.isEmpty()) {
      return "the watch has not opened, or has missed " + unseenPuts;
    }
    for (SimulatedKey key : world.allKeys()) {
      FeedEntry last = latest.get(new String(key.bytes, UTF_8));
      long primary = world.raft.map().shards().get(key.shard).primary();
      Table table = world.machineOf(primary).process().ownerOf(key.shard).contents().table();
      Item item = new Item().key(key.buffer(), 0, key.bytes.length);
      if (last != null
          && (table.find(item.keyHash(), item)
              ? last.version() != table.version()
              : last.kind() != ChangePage.Kind.DELETE)) {
        return "the watch has missed the last change to " + key;
      }
    }
    return "";
  }

  void close() {
    end();
    client.close();
  }

  private void end() {
    ended = true;
    feed = null;
  }

  private void open() {
    frozen = false;
    start(ChangeFeed.marking(PREFIX, shards, KEEP_MS, 0));
  }

  private void resume() {
    start(ChangeFeed.following(PREFIX, shards, KEEP_MS, Limits.MAX_WAIT_MS, positions));
  }

  private void start(ChangeFeed next) {
    if (!ended) {
      feed = next;
      ask(next);
    }
  }

  private void ask(ChangeFeed asking) {
    for (ChangeFeed.Group idle = asking.pollIdle(); idle != null; idle = asking.pollIdle()) {
      ChangeFeed.Group group = idle;
      Call call = new Call(done -> onDone(asking, group, done));
      asking.prepare(call, group);
      client.submit(call);
    }
  }

  private void onDone(ChangeFeed asking, ChangeFeed.Group group, Call call) {
    if (!asking.equals(feed)) {
      return;
    }
    if (call.failure() != null) {
      asking.onFailure(group);
    } else {
      try {
        ByteBuffer page = ByteBuffer.wrap(call.copyAnswer()).order(LITTLE_ENDIAN);
        asking.onPage(group, page, call.number(), this::onEntry);
      } catch (ProtocolException e) {
        fail(e);
      }
    }
    if (ended) {
      return;
    } else if (openedAtNs == Attempt.NEVER && asking.hasHeardOfAllShards()) {
      openedAtNs = frozen ? Attempt.NEVER : world.events.nowNs();
      rest(frozen ? this::open : this::resume);
    } else if (openedAtNs != Attempt.NEVER && world.random.nextInt(20) == 0) {
      rest(this::resume);
    } else {
      ask(asking);
    }
  }

  private void rest(Runnable then) {
    feed = null;
    world.events.after(world.random.nextLong(1, 3 * LEASE_NS), then);
  }

  private void onEntry(FeedEntry entry) {
    world.events.trace(() -> "  watch: " + entry);
    positions[entry.shard()] = entry.position();
    switch (entry.kind()) {
      case PUT, DELETE, TOUCH -> onChange(entry);
      case END, LOCKED -> {}
      case FROZEN, FROZEN_LOCKED -> frozen = true;
      default -> {
        assertTrue(
            world.invariants.hasExcused(),
            () -> "the watch has lost its place in shard " + entry.shard() + ": " + entry.kind());
        end();
      }
    }
  }

  private void onChange(FeedEntry change) {
    String key = new String(change.key(), UTF_8);
    FeedEntry last = latest.put(key, change);
    assertTrue(
        last == null
            || world.invariants.hasExcused()
            || (change.kind() == ChangePage.Kind.TOUCH
                ? change.version() == last.version()
                : change.version() > last.version()),
        () -> "the watch has version " + change.version() + " of " + key + " after " + last);
    seenPuts.add(key + " at " + change.version());
    unseenPuts.remove(key + " at " + change.version());
    world.coverage.add(Coverage.Event.WATCHED_CHANGE);
  }
}
