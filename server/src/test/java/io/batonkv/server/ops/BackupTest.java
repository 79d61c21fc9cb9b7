package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class BackupTest {
  private static final long YEAR_2100_MS = 4_102_444_800_000L;

  @TempDir private Path directory;
  private Path file;
  private Node node;
  private BackupTarget target;
  private BatonClient client;

  @BeforeEach
  void start() throws IOException {
    file = directory.resolve("backup");
    node =
        Node.start(
            NodeSettings.builder()
                .port(0)
                .fabrics(List.of("tcp"))
                .workers(2)
                .maxData(1 << 20)
                .build());
    target = BackupTargets.of(node);
    client =
        BatonClient.builder().nodes("127.0.0.1:" + node.port()).timeout(Rig.PATIENCE).connect();
  }

  @AfterEach
  void stop() throws IOException {
    client.close();
    node.close();
  }

  /** The stored file must never be written anew: it stands for the backups that users have. */
  @Test
  void aStoredBackupOfFormat1RestoresOverSomeKeysAndBesideOthers() throws IOException {
    try (InputStream stored = BackupTest.class.getResourceAsStream("format1.backup")) {
      Files.copy(stored, file);
    }
    long replaced = client.put(bytes("plain"), bytes("newer"));
    client.put(bytes("other"), bytes("stays"));
    long startMs = System.currentTimeMillis();
    assertEquals(new BackupTotals(4, 33, 1), Restore.run(target, file));
    long tookMs = System.currentTimeMillis() - startMs;
    assertEquals(5, Backup.take(target, file).entries());

    List<BackedUpEntry> entries = read();
    assertEquals(
        List.of("\0\377=\377\0\n", "empty=", "lasting=a while", "other=stays", "plain=text"),
        entries.stream().map(entry -> entry.key() + "=" + entry.value()).toList());
    long lateMs = entries.get(2).expiresAtMs() - YEAR_2100_MS;
    assertTrue(lateMs >= 0 && lateMs <= tookMs + 3, lateMs + " ms late");
    assertEquals(0, entries.get(4).expiresAtMs());
    assertTrue(entries.get(4).version() > replaced);
  }

  @Test
  void aBackupLeavesOutWhatHasExpired() throws Exception {
    client.put(bytes("brief"), bytes("x"), Duration.ofMillis(1));
    Rig.eventually("it has expired", () -> !client.scan(new byte[0]).iterator().hasNext());
    assertEquals(new BackupTotals(0, 0, 0), Backup.take(target, file));
    assertEquals(new BackupTotals(0, 0, 0), Restore.run(target, file));
  }

  @Test
  void aRestoreWritesOnlyWhatEachKeyWasAtTheCut() throws IOException {
    List<String> records =
        List.of(
            "ENTRY same 1 0",
            "ENTRY gone 1 0",
            "ENTRY newer 2 0",
            "ENTRY kept 1 5",
            "ENTRY lapsed 1 0",
            "ENTRY reset 1 0",
            "PUT newer 1 0",
            "PUT newer 2 0",
            "PUT newer 3 0",
            "DELETE gone - 0",
            "PUT brief 1 0",
            "DELETE brief - 0",
            "TOUCH kept - 0",
            "TOUCH lapsed - 5",
            "TOUCH reset - 5",
            "PUT reset 2 0",
            "PUT added 1 5",
            "TOUCH added - 0");
    EntrySource source =
        sink -> {
          for (String record : records) {
            String[] words = record.replace("-", "").split(" ", -1);
            sink.accept(
                EntrySink.Kind.valueOf(words[0]),
                ByteBuffer.wrap(bytes(words[1])),
                ByteBuffer.wrap(bytes(words[2])),
                1,
                Long.parseLong(words[3]));
          }
        };
    Backup.save(source, file);

    assertEquals(new BackupTotals(5, 28, 1), Restore.run(target, file));

    Backup.take(target, file);
    assertEquals(
        List.of("added=1", "kept=1", "newer=3", "reset=2", "same=1"),
        read().stream().map(entry -> entry.key() + "=" + entry.value()).toList());
  }

  @Test
  void aDamagedNewerOrForeignFileRestoresNothing() throws IOException {
    write(EntryFile.BACKUP, 2000, 1);
    byte[] damaged = Files.readAllBytes(file);
    damaged[damaged.length - 1] ^= 1;
    Files.write(file, damaged);
    assertFails(
        file + " is damaged at offset " + (damaged.length - 26), () -> Restore.run(target, file));
    write(new FileHeader("BATONBAK", 3), 1, 1);
    assertFails(file + " has format 3 (at offset 8)", () -> Restore.run(target, file));
    write(new FileHeader("BATONSNP", 1), 1, 1);
    assertFails("offset 0: it does not start with BATONBAK", () -> Restore.run(target, file));

    assertFalse(client.scan(new byte[0]).iterator().hasNext());
  }

  @Test
  void aFullStoreSaysHowFarTheRestoreGotAndASecondOneFinishes() throws IOException {
    write(EntryFile.BACKUP, 6, 100_000);
    client.put(bytes("in the way"), new byte[600_000]);
    String message = assertThrows(IOException.class, () -> Restore.run(target, file)).getMessage();
    assertTrue(
        message.matches("restored at least [0-4] of the 6 entries .* the node is full.*"), message);
    client.delete(bytes("in the way"));

    assertEquals(6, Restore.run(target, file).entries());
  }

  @Test
  void aBackupThatFailsLeavesTheOlderFileAndNoDraft() throws IOException {
    Files.write(file, bytes("older"));
    node.close();
    assertFails("cannot connect", () -> Backup.take(target, file));

    assertArrayEquals(bytes("older"), Files.readAllBytes(file));
    try (Stream<Path> files = Files.list(directory)) {
      assertEquals(List.of(file), files.toList());
    }
  }

  @Test
  void aLinkIsFollowedAndOnlyARegularFileIsReplaced() throws IOException {
    Files.write(file, bytes("older"));
    Path link = Files.createSymbolicLink(directory.resolve("latest"), file);
    Backup.take(target, link);
    assertTrue(Files.isSymbolicLink(link));
    assertEquals(List.of(), read());
    assertFails("not a regular file", () -> Backup.take(target, directory));
    assertFails("not a regular file", () -> Restore.run(target, directory));

    Files.delete(file);
    assertThrows(IOException.class, () -> Backup.take(target, link));
    assertTrue(Files.isSymbolicLink(link), "a link to a volume that is not mounted was replaced");
  }

  private void write(FileHeader header, int count, int valueBytes) throws IOException {
    List<BackedUpEntry> entries =
        IntStream.range(0, count)
            .mapToObj(i -> new BackedUpEntry("k" + i, "v".repeat(valueBytes), 1, 0))
            .toList();
    try (OutputStream out = Files.newOutputStream(file)) {
      EntryFileWriter.write(header, out, 0, BackedUpEntry.source(entries));
    }
  }

  private List<BackedUpEntry> read() throws IOException {
    List<BackedUpEntry> entries = new ArrayList<>();
    try (InputStream in = Files.newInputStream(file)) {
      EntryFileReader.read(EntryFile.BACKUP, file, in, BackedUpEntry.into(entries));
    }
    entries.sort(Comparator.comparing(BackedUpEntry::key));
    return entries;
  }

  private static void assertFails(String words, Executable action) {
    String message = assertThrows(IOException.class, action).getMessage();
    assertTrue(message.contains(words), message);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }
}
