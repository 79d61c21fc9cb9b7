package io.batonkv.server.persist;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class SizeHintTest {
  private static final int KEYS = 80_000;

  @TempDir Path directory;

  @Test
  void aStartResizesEachShardOnceAndPassesOverADamagedHint() throws IOException {
    try (Node node = start();
        BatonClient client = BatonClient.connect("127.0.0.1:" + node.port())) {
      client.multiPut(
          IntStream.range(0, KEYS).mapToObj(i -> ("key" + i).getBytes(UTF_8)).toList(),
          Collections.nCopies(KEYS, new byte[64]));
    }
    Region hinted = recover();
    Path hint = directory.resolve(SizeHint.FILE);
    byte[] bytes = Files.readAllBytes(hint);
    bytes[100] ^= 1;
    Files.write(hint, bytes);
    Region unhinted = recover();

    assertTrue(
        hinted.layout().version() < 2 * Shards.COUNT, hinted.layout().version() + " resizes");
    assertTrue(unhinted.layout().version() > 5 * Shards.COUNT);
  }

  private Node start() throws IOException {
    return Node.start(
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).dataDir(directory).build());
  }

  private Region recover() throws IOException {
    NodeSettings node = NodeSettings.builder().build();
    Region region = Tables.region(256 << 20, 2, 1);
    DataSettings settings =
        new DataSettings(region, new Capacity(node.maxData()), node.journal(), 1, 1, Runnable::run);
    List<WorkerState> contents = DataDirectory.open(new LocalDisk(directory), settings).contents();
    assertEquals(KEYS, contents.stream().mapToLong(each -> each.table().size()).sum());
    contents.forEach(WorkerState::close);
    region.memory().close();
    return region;
  }
}
