package io.batonkv.server.engine;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.table.KeyTree;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The life of one worker's {@link KeyTree}: its build, and its share of {@code --max-data}. There
 * is none until a range asks for it, and it then stays until the node stops.
 *
 * <p>From the start of the build the table tells the tree of every key that comes or goes, and a
 * walk adds the others, a few in each pass of the loop. The tree has the keys of backup copies too,
 * so it is whole when one of them is promoted.
 */
final class OrderedIndex {
  /**
   * Charged beside each key's own bytes. The tree usually takes much less than the sum, but a
   * charge that is known beforehand lets a build be refused before it has taken anything.
   */
  private static final int KEY_OVERHEAD_BYTES = 8;

  private static final Logger LOG = LoggerFactory.getLogger(OrderedIndex.class);

  /** Under 0.1 ms of work, by which each pass of the loop is longer during a build. */
  private static final int KEYS_PER_PASS = 64;

  private final Loop loop;
  private final Table table;
  private final Capacity capacity;
  private final Timer nextPass = new Timer(this::build);
  private final ServingState servingState;
  private @Nullable KeyTree tree;

  /** Null unless the tree is being built. */
  private @Nullable TableWalk walk;

  private long beganNs;

  OrderedIndex(Loop loop, Table table, Capacity capacity, ServingState servingState) {
    this.servingState = servingState;
    this.loop = loop;
    this.table = table;
    this.capacity = capacity;
  }

  /** What so many keys, with so many bytes in all, count for in an index. */
  static long charge(long keys, long keyBytes) {
    return keyBytes + keys * KEY_OVERHEAD_BYTES;
  }

  /** The same for the table's keys. Any thread may ask, and gets a recent sum. */
  long charge() {
    return charge(table.size(), table.keyBytes());
  }

  /** The room that it needs to begin, which is also for the other workers that have yet to. */
  long neededBytes() {
    return capacity.unbuiltIndexBytes();
  }

  /** Null until it has every key. */
  @Nullable KeyTree tree() {
    return walk == null ? tree : null;
  }

  /**
   * Begins the build, unless that has been done. Returns false if there is no room for the index.
   * From then on each write takes or frees its own key's part of the charge.
   */
  boolean ensureBegun() {
    if (tree == null && capacity.tryAdd(this)) {
      tree = table.keepOrder();
      walk = table.walk();
      beganNs = loop.nowNs();
      loop.schedule(nextPass, beganNs);
    }
    return tree != null;
  }

  /**
   * Has entries evicted for an index that has no room. Returns false if the node does not evict.
   */
  boolean makeRoom() {
    if (servingState.evicts()) {
      capacity.want(neededBytes(), loop.nowNs());
    }
    return servingState.evicts();
  }

  private void build() {
    KeyTree keys = requireNonNull(tree);
    TableWalk entries = requireNonNull(walk);
    TableWalk.Step step = TableWalk.Step.ENTRY;
    for (int i = 0; i < KEYS_PER_PASS && step == TableWalk.Step.ENTRY; i++) {
      step = entries.next();
      if (step == TableWalk.Step.ENTRY) {
        keys.add(entries.key());
      }
    }
    if (step != TableWalk.Step.END) {
      loop.schedule(nextPass, loop.nowNs() + 1);
      return;
    }
    walk = null;
    LOG.info(
        "built an index for ranges: {} keys, {} bytes, {} ms",
        table.size(),
        keys.memoryBytes(),
        NANOSECONDS.toMillis(loop.nowNs() - beganNs));
  }
}
