package io.batonkv.server.engine;

import static io.batonkv.server.engine.ShapedNode.KEYS;
import static io.batonkv.server.engine.ShapedNode.item;
import static io.batonkv.server.engine.ShapedNode.shardOf;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.RangeCursor;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.SeededWire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.TreeSet;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranges, and the index that they build, on a virtual clock. */
class RangeReaderTest {
  private static final long NO_LIMIT = Long.MAX_VALUE;
  private static final long KEY_BYTES = KEYS.stream().mapToLong(String::length).sum();
  private static final long DATA_BYTES = KEY_BYTES + KEYS.size() * (400L + 64);
  private static final long INDEX_BYTES = KEY_BYTES + KEYS.size() * 8L;

  private final List<ShapedNode> nodes = new ArrayList<>();
  private final List<String> seen = new ArrayList<>();
  private final SplittableRandom random = new SplittableRandom(1);

  @AfterEach
  void close() {
    nodes.forEach(ShapedNode::close);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void lastingKeysComeInOrderThoughOthersChangeAndEachRoundIsFromAnotherNode(boolean reverse) {
    nodes.addAll(
        List.of(
            new ShapedNode(1, 1 << 18), new ShapedNode(3, 8 << 20), new ShapedNode(2, 256 << 20)));
    RangeCursor cursor = nodes.get(0).range("", null, reverse, NO_LIMIT);
    while (!cursor.isAtEnd()) {
      ShapedNode node = nodes.get(random.nextInt(nodes.size()));
      int closed = random.nextInt(14);
      node.serve(shard -> shard % 7 != closed);
      for (int i = 0; i < 100; i++) {
        Item passing = item(random.nextInt(1000) + "passing");
        change(node.tableOf(passing), passing, random.nextBoolean());
      }
      node.round(cursor, seen);
    }

    assertEquals(inOrder(List.copyOf(new TreeSet<>(seen)), reverse), seen);
    seen.removeIf(key -> key.endsWith("passing"));
    assertEquals(inOrder(KEYS, reverse), seen);
  }

  @Test
  void aBuildThatOutlastsTheCallSaysSoAndGoesOnAndThenTenKeysTakeOneRound() {
    ShapedNode node = add(new ShapedNode(3, 8 << 20));
    RangeCursor first = node.range("3", null, false, 10);
    assertNull(node.round(first, seen));
    assertNull(node.round(first, seen));
    assertTrue(node.round(first, seen).contains("still building its index"));
    assertTrue(node.contents.stream().allMatch(state -> state.table().keepsOrder()));
    while (!first.isAtEnd()) {
      node.round(first, seen);
    }

    RangeCursor second = node.range("", "3", true, 10);
    assertNull(node.round(second, seen));
    assertTrue(second.isAtEnd());
    int at = -Collections.binarySearch(KEYS, "3") - 1;
    assertEquals(KEYS.subList(at, at + 10), seen.subList(0, 10));
    assertEquals(inOrder(KEYS.subList(at - 10, at), true), seen.subList(10, 20));
  }

  @Test
  void keysThatComeAndGoDuringTheBuildAreIndexedAsTheyEndUp() {
    ShapedNode node = add(new ShapedNode(1, 1 << 18));
    Table table = node.contents.get(0).table();
    SeededWire wire = new SeededWire(1);
    OrderedIndex index =
        new OrderedIndex(wire.loop, table, node.capacity, new ServingState(wire.loop::nowNs));
    TreeSet<String> expected = new TreeSet<>(KEYS);
    assertTrue(index.ensureBegun());
    int passes = 0;
    for (; index.tree() == null; passes++) {
      wire.advance(1);
      wire.loop.doWork();
      for (int i = 0; i < 20; i++) {
        String key = KEYS.get(random.nextInt(KEYS.size())) + (random.nextBoolean() ? "" : "new");
        boolean present = !expected.remove(key) && expected.add(key);
        change(table, item(key), present);
      }
    }

    assertTrue(passes > KEYS.size() / 64, passes + " passes");
    for (index.tree().seek(new byte[0], false); index.tree().next(); ) {
      assertEquals(item(expected.pollFirst()).keyHash(), index.tree().key().keyHash());
    }
    assertTrue(expected.isEmpty());
  }

  @Test
  void aFullStoreRefusesTheIndexWithoutTakingAnythingAndOnceThereIsRoomChargesForIt() {
    ShapedNode node = add(new ShapedNode(1, 8 << 20, DATA_BYTES + INDEX_BYTES - 1, state -> {}));
    String refusal = node.round(node.range("", null, false, 1), seen);
    assertTrue(refusal.contains("needs about " + INDEX_BYTES + " bytes"), refusal);
    assertEquals(DATA_BYTES, node.capacity.usedBytes());
    assertFalse(node.contents.get(0).table().keepsOrder());

    // The key "0" takes 465 bytes, and 9 in the index.
    assertNull(write(node, Operation.DELETE, 0));
    node.buildIndexes();
    assertEquals(INDEX_BYTES - 9, node.capacity.indexBytes());
    assertTrue(write(node, Operation.PUT, 400).contains("the node is full"));
    assertNull(write(node, Operation.PUT, 399));
    assertEquals(node.capacity.maxBytes(), node.capacity.usedBytes());
    assertNull(write(node, Operation.DELETE, 0));
    assertEquals(DATA_BYTES + INDEX_BYTES - 465 - 9, node.capacity.usedBytes());
  }

  @Test
  void noWorkerTakesRoomForItsIndexUnlessThereIsRoomForAll() {
    ShapedNode node = add(new ShapedNode(4, 8 << 20, DATA_BYTES + INDEX_BYTES - 1, state -> {}));
    String refusal = node.round(node.range("", null, false, 1), seen);
    assertTrue(refusal.contains("needs about " + INDEX_BYTES + " bytes"), refusal);
    assertEquals(DATA_BYTES, node.capacity.usedBytes());
  }

  /** Only the first of the two keys is in the table. */
  @ParameterizedTest
  @CsvSource({"2100, false", "2100, true", "2100a, false", "2100a, true"})
  void aRangeGoesUpToALockedKeyAndWaitsThere(String locked, boolean reverse) {
    Item write = item(locked);
    int home = (shardOf(write) + 1) % Shards.COUNT;
    TransactionRecord intent =
        TransactionRecord.begin(
                TransactionRecord.Kind.PREPARE,
                shardOf(write),
                9,
                List.of(),
                new long[0],
                TransactionRecord.bytesForWrite(write.keyLength(), write.valueLength()))
            .name(home, 8);
    intent.addWrite(false, write);
    ShapedNode node = add(new ShapedNode(1, 8 << 20, 1L << 30, state -> state.learn(intent)));
    node.buildIndexes();
    RangeCursor cursor = node.range("20", "22", reverse, NO_LIMIT);
    String failure = null;
    while (failure == null && !cursor.isAtEnd()) {
      failure = node.round(cursor, seen);
    }

    assertFalse(cursor.isAtEnd());
    List<String> before =
        KEYS.stream()
            .filter(key -> key.matches("2[01].*") && key.compareTo(locked) * (reverse ? -1 : 1) < 0)
            .toList();
    assertEquals(inOrder(before, reverse), seen);
  }

  private ShapedNode add(ShapedNode node) {
    nodes.add(node);
    return node;
  }

  private static String write(ShapedNode node, Operation operation, int valueBytes) {
    return node.call(
        call ->
            call.prepare(operation, Request.ANY_VERSION, 0)
                .key(new byte[] {'0'})
                .value(ByteBuffer.allocate(valueBytes)),
        done -> {});
  }

  private static void change(Table table, Item item, boolean present) {
    if (present) {
      table.put(item.keyHash(), item);
    } else {
      table.remove(item.keyHash(), item);
    }
  }

  private static List<String> inOrder(List<String> ascending, boolean reverse) {
    List<String> keys = new ArrayList<>(ascending);
    if (reverse) {
      Collections.reverse(keys);
    }
    return keys;
  }
}
