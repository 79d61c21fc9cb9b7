package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.table.KeyTree;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import io.batonkv.transport.link.Loop;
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

  /** About 50 us of work, by which each pass of the loop is longer during a build. */
  private static final int KEYS_PER_PASS = 64;

  private final Loop loop;
  private final Table table;
  private final Capacity capacity;
  private @Nullable KeyTree tree;

  /** Null unless the tree is being built. */
  private @Nullable TableWalk build;

  private long beganNs;

  /** Each write takes its own part of the charge. This much of that is known to be the index's. */
  private long reportedBytes;

  OrderedIndex(Loop loop, Table table, Capacity capacity) {
    this.loop = loop;
    this.table = table;
    this.capacity = capacity;
  }

  /** Null until it has every key. */
  @Nullable KeyTree tree() {
    return build == null ? tree : null;
  }

  /**
   * Begins the build, unless that has been done. Returns false if there is no room for the index.
   */
  boolean ensureBegun() {
    if (tree == null && capacity.tryAdd(charge())) {

      tree = table.keepOrder();
      build = table.walk();
      beganNs = loop.nowNs();
    }
    return tree != null;
  }

  /** What an index of the table's present keys counts for. */
  long charge() {

    return charge(table.size(), table.keyBytes());
  }

  static long charge(long keys, long keyBytes) {
    return keyBytes + keys * KEY_OVERHEAD_BYTES;
  }

  /** Once in each pass of the loop. Returns whether it did some of the build. */
  boolean poll() {
    if (tree == null) {
      return false;
    }
    if (charge() != reportedBytes) {
      capacity.attributeToIndex(charge() - reportedBytes);
      reportedBytes = charge();
    }
    if (build == null) {
      return false;
    }
    TableWalk.Step step = TableWalk.Step.ENTRY;
    for (int i = 0; i < KEYS_PER_PASS && step == TableWalk.Step.ENTRY; i++) {
      step = build.next();
      if (step == TableWalk.Step.ENTRY) {
        tree.add(build.key());
      }
    }
    if (step == TableWalk.Step.END) {
      build = null;
      LOG.info(
          "built an index for ranges: {} keys, {} bytes, {} ms",
          table.size(),
          tree.memoryBytes(),
          NANOSECONDS.toMillis(loop.nowNs() - beganNs));
    }
    return true;
  }
}
