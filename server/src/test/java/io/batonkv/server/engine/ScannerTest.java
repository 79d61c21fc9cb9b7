package io.batonkv.server.engine;

import static io.batonkv.server.engine.ShapedNode.KEYS;
import static io.batonkv.server.engine.ShapedNode.item;
import static io.batonkv.server.engine.ShapedNode.shardOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.ScanCursor;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Scans over nodes that hold the same keys in tables of different shapes. */
class ScannerTest {
  private final List<ShapedNode> nodes = new ArrayList<>();
  private final List<String> seen = new ArrayList<>();

  @AfterEach
  void close() {
    nodes.forEach(ShapedNode::close);
  }

  @Test
  void eachKeyComesOnceThoughEveryPageIsFromAnotherNodeServingOtherShards() {
    nodes.addAll(
        List.of(
            new ShapedNode(1, 1 << 18), new ShapedNode(3, 8 << 20), new ShapedNode(2, 256 << 20)));
    SplittableRandom random = new SplittableRandom(1);
    ScanCursor cursor = new ScanCursor(new byte[0]);
    // The first pages split the shards no further than they must, so that some end in mid-range.
    for (int page = 0; !cursor.isAtEnd(); page++) {
      ShapedNode node = nodes.get(page % 2 == 0 ? 0 : random.nextInt(nodes.size()));
      int closed = page % 5 == 4 ? random.nextInt(7) : -1;
      node.serve(shard -> shard % 7 != closed);
      node.call(cursor::prepare, done -> cursor.advance(done, this::see));
    }

    assertEquals(KEYS, seen.stream().sorted().toList());
  }

  @Test
  void shardsThatANodeOnlyHoldsAreLeftOutAndWaitedFor() {
    ShapedNode node = new ShapedNode(1, 8 << 20);
    nodes.add(node);
    node.serve(shard -> shard >= 100);
    ScanCursor cursor = new ScanCursor(new byte[] {'1', '2'});
    while (seen.isEmpty()) {
      node.call(cursor::prepare, done -> cursor.advance(done, this::see));
    }
    assertTrue(seen.stream().allMatch(key -> shardOf(item(key)) >= 100));
    assertTrue(node.call(cursor::prepare, done -> {}).contains("no node is serving shard 0"));
    node.serve(shard -> true);
    while (!cursor.isAtEnd()) {
      assertNull(node.call(cursor::prepare, done -> cursor.advance(done, this::see)));
    }

    assertEquals(
        KEYS.stream().filter(key -> key.startsWith("12")).toList(),
        seen.stream().sorted().toList());
  }

  @Test
  void aPrefixIsReadFromAnIndexThatIsThereAndNeverBuildsOne() {
    ShapedNode node = new ShapedNode(1, 8 << 20);
    nodes.add(node);
    ScanCursor unindexed = new ScanCursor(new byte[] {'1', '2'});
    node.call(
        unindexed::prepare, done -> unindexed.advance(done, (key, value, version, expiry) -> {}));
    assertFalse(unindexed.isAtEnd());
    assertFalse(node.contents.get(0).table().keepsOrder());

    node.buildIndexes();
    ScanCursor indexed = new ScanCursor(new byte[] {'1', '2'});
    node.call(indexed::prepare, done -> indexed.advance(done, this::see));
    assertTrue(indexed.isAtEnd());
    assertEquals(KEYS.stream().filter(key -> key.startsWith("12")).toList(), seen);
  }

  @Test
  void eachKeyComesOnceThoughTheScanMovesToANodeWithoutAnIndexAndBack() {
    nodes.addAll(List.of(new ShapedNode(1, 8 << 20), new ShapedNode(1, 1 << 18)));
    nodes.get(0).buildIndexes();
    ScanCursor cursor = new ScanCursor(new byte[] {'1'});
    int pages = 0;
    for (; !cursor.isAtEnd(); pages++) {
      assertNull(
          nodes.get(pages % 2).call(cursor::prepare, done -> cursor.advance(done, this::see)));
    }

    assertTrue(pages >= 3, pages + " pages");
    assertEquals(
        KEYS.stream().filter(key -> key.startsWith("1")).toList(), seen.stream().sorted().toList());
  }

  @SuppressWarnings("UnusedVariable") // It is a visitor.
  private void see(byte[] key, byte[] value, long version, long expiresAtMs) {
    seen.add(new String(key, ISO_8859_1));
  }
}
