package io.batonkv.server.persist;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTargets;
import io.batonkv.server.ops.EntryFileReader;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.Value;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every later version must open the {@link StoredDirectories}. */
final class StoredFormatTest {
  @AutoClose final CapturedLog log = new CapturedLog();
  @TempDir Path directory;
  @TempDir Path elsewhere;

  @Test
  void aNodeRecoversFormat2() throws IOException {
    copy("format-2");
    Map<String, Value> unexpired = new TreeMap<>(StoredDirectories.FORMAT_2);
    unexpired.remove("expired");
    assertServedThroughARestart(unexpired);
    Path torn = directory.resolve("journal-0.0000000005.log");
    assertTrue(log.take().contains("40 bytes from " + torn + " at offset 242"));
  }

  @Test
  void aNodeRecoversFormat3() throws IOException {
    copy("format-3");
    assertServedThroughARestart(StoredDirectories.FORMAT_3);
    assertFalse(log.take().contains("torn"));
  }

  /** The first record is in a snapshot, and the second in a log. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void format2StillKnowsItsRetries(int workers) throws IOException {
    SimulatedDisk disk = Disks.holding(StoredDirectories.files("format-2"));
    try (SimulatedNode node = Disks.serve(disk, Disks.settings(workers, Fsync.ALWAYS))) {
      assertEquals(5, node.call(SimulatedCommand.increment("early", 5).from(41, 100)).number());
      assertEquals(7, node.call(SimulatedCommand.increment("late", 7).from(42, 200)).number());
      assertEquals(StoredDirectories.FORMAT_2, node.values());
    }
  }

  private void copy(String stored) throws IOException {
    for (Map.Entry<String, byte[]> file : StoredDirectories.files(stored).entrySet()) {
      Files.write(directory.resolve(file.getKey()), file.getValue());
    }
  }

  private void assertServedThroughARestart(Map<String, Value> expected) throws IOException {
    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .fabrics(List.of("tcp"))
            .dataDir(directory)
            .workers(2)
            .maxData(1 << 20)
            .lease(Duration.ofMillis(10))
            .build();
    for (int start = 0; start < 2; start++) {
      try (Node node = Node.start(settings);
          BatonClient client =
              BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric("tcp").connect()) {
        expected.forEach(
            (key, value) -> {
              Entry entry = client.getEntry(key.getBytes(ISO_8859_1));
              assertEquals(value.text(), new String(entry.value(), ISO_8859_1));
              assertEquals(value.version(), entry.version());
            });
        assertEquals(expected, backUp(node, elsewhere.resolve("backup-" + start)));
      }
    }
  }

  /** Every entry with its expiry, as a backup has it. */
  private static Map<String, Value> backUp(Node node, Path file) throws IOException {
    Backup.take(BackupTargets.of(node), file);
    Map<String, Value> values = new TreeMap<>();
    try (InputStream in = Files.newInputStream(file)) {
      EntryFileReader.read(
          new FileHeader("BATONBAK", 2),
          file,
          in,
          (kind, key, value, version, expiresAtMs) ->
              values.put(text(key), new Value(text(value), version, expiresAtMs)));
    }
    return values;
  }

  private static String text(ByteBuffer bytes) {
    return ISO_8859_1.decode(bytes.slice(0, bytes.limit())).toString();
  }
}
