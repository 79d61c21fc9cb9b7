package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Backup and restore as child processes, each with a heap smaller than the data. */
@Timeout(120)
class BackupCommandTest {
  private static final int KEYS = 3000;
  private static final int LARGE_VALUES = 7;

  @TempDir private Path directory;

  @Test
  void aBackupTakenUnderWritesRestoresToANodeOfAnotherShape() throws Exception {
    List<byte[]> keys = IntStream.range(0, KEYS).mapToObj(i -> bytes("k" + i)).toList();
    byte[] large = Rig.randomBytes(16 << 20, 1);
    AtomicInteger rounds = new AtomicInteger();
    int roundsBefore;
    try (Node node = start(3);
        BatonClient client = connect(node)) {
      IntStream.range(0, LARGE_VALUES).forEach(i -> client.put(bytes("large" + i), large));
      AtomicBoolean stop = new AtomicBoolean();
      CompletableFuture<?> writer =
          CompletableFuture.runAsync(
              () -> {
                while (!stop.get()) {
                  client.multiPut(keys, Collections.nCopies(KEYS, valueOf(rounds.get() + 1)));
                  rounds.incrementAndGet();
                }
              });
      Rig.eventually("writes are under way", () -> rounds.get() > 1);
      roundsBefore = rounds.get();
      try (ChildProcess backup = baton(node, "backup", "copy")) {
        assertEquals("backed up 3,007 entries to copy\n", withoutSize(backup.assertExits(0)));
      } finally {
        stop.set(true);
        Rig.await(writer);
      }
    }
    try (Node node = start(1);
        BatonClient client = connect(node);
        ChildProcess restore = baton(node, "restore", "copy")) {
      assertEquals(
          "restored 3,007 entries from copy; 0 had expired\n", withoutSize(restore.assertExits(0)));
      for (byte[] value : client.multiGet(keys)) {
        int round = Integer.parseInt(new String(value, UTF_8).strip());
        assertTrue(round >= roundsBefore && round <= rounds.get(), "round " + round);
        assertArrayEquals(valueOf(round), value);
      }
      IntStream.range(0, LARGE_VALUES)
          .forEach(i -> assertArrayEquals(large, client.get(bytes("large" + i))));
    }
  }

  @Test
  void aDashStreamsTheBackupAndAStreamThatIsCutShortRestoresNothing() throws Exception {
    try (Node node = start(1);
        BatonClient client = connect(node)) {
      client.put(bytes("key"), bytes("value"));
      ChildProcess backup = baton(node, "backup", "-").assertExits(0);
      assertTrue(backup.err().contains("backed up 1 entry"), backup.err());
      assertFalse(Files.exists(directory.resolve("-")));
      byte[] whole = backup.outBytes();
      client.delete(bytes("key"));

      byte[] cut = Arrays.copyOf(whole, whole.length - 1);
      String said = baton(node, "restore", "-").input(cut).assertExits(3).err();
      assertTrue(said.contains("stdin is damaged") && said.contains("nothing was restored"), said);
      assertNull(client.get(bytes("key")));

      baton(node, "restore", "-").input(whole).assertExits(0);
      assertArrayEquals(bytes("value"), client.get(bytes("key")));
      assertEquals(0, directory.resolve("tmp").toFile().list().length);
    }
  }

  @Test
  void aFileThatCannotBeUsedIsNamed() throws Exception {
    Files.writeString(directory.resolve("notes"), "these are not a backup");
    try (Node node = start(1)) {
      String foreign = baton(node, "restore", "notes").assertExits(3).err();
      assertTrue(foreign.contains("baton: notes is damaged at offset 0"), foreign);
      String nowhere = baton(node, "backup", "no/copy").assertExits(3).err();
      assertTrue(nowhere.contains("no/copy: no such file or directory"), nowhere);
    }
  }

  /** Its size changes too, so that entries move within the table. */
  private static byte[] valueOf(int round) {
    return bytes(round + " ".repeat(round * 37 % 300));
  }

  private static String withoutSize(ChildProcess command) throws IOException {
    return command.out().replaceFirst(" \\(11\\d(\\.\\d)? MiB\\)", "");
  }

  private static Node start(int workers) throws IOException {
    return Node.start(
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).workers(workers).build());
  }

  private static BatonClient connect(Node node) {
    return BatonClient.builder().nodes("127.0.0.1:" + node.port()).timeout(Rig.PATIENCE).connect();
  }

  private ChildProcess baton(Node node, String... args) throws IOException {
    return new ChildProcess(
        Baton.class,
        directory,
        Map.of(
            "BATON_NODES",
            "127.0.0.1:" + node.port(),
            "BATON_TIMEOUT",
            "60s",
            "JAVA_TOOL_OPTIONS",
            "-Xmx100m"),
        args);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
