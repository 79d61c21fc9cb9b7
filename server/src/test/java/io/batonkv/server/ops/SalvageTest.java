package io.batonkv.server.ops;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.persist.SnapshotFormat;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Salvage against a model: what each key holds, and all that it ever held. */
final class SalvageTest {
  private static final int SEEDS = 150;
  private static final int DISK_BYTES = 4 << 20;
  private static final Pattern RANGE = Pattern.compile("(\\d+) bytes(?: at|, from) offset (\\d+)");

  @AutoClose final CapturedLog log = new CapturedLog();
  private final VirtualClock clock = new VirtualClock();
  private final Map<String, String> model = new TreeMap<>();
  private final Set<String> everHeld = new HashSet<>();
  private Map<String, byte[]> files;
  private Map<String, byte[]> killed;

  private Map<String, String> saved;
  private Salvage.Outcome outcome;

  /** Leaves two journals, each with a snapshot and several segments. */
  @BeforeEach
  void runANode() throws IOException {
    SimulatedDisk disk = new SimulatedDisk(0, DISK_BYTES);
    SplittableRandom random = new SplittableRandom(1);
    SimulatedNode.Settings settings = new SimulatedNode.Settings(2, 1 << 20, Fsync.ALWAYS, 8000);
    try (SimulatedNode node = new SimulatedNode(disk, settings, clock, 7)) {
      node.serve();
      for (int i = 0; i < 700; i++) {
        String key = "key-" + random.nextInt(150);
        String value = ("v" + i).repeat(random.nextInt(60));
        int kind = random.nextInt(10);
        model.remove(key);
        if (kind < 2) {
          node.call(SimulatedCommand.delete(key));
        } else {
          node.call(SimulatedCommand.put(key, value).expiringIn(kind == 2 ? 1000 : 0));
          everHeld.add(key + "=" + value);
          model.compute(key, (same, none) -> kind == 2 ? null : value);
        }
      }
      assertTrue(node.snapshotsTaken() >= 2);
      killed = disk.contents();
      node.stop();
    }
    files = disk.contents();
    files.remove(DiskSpace.RESERVE);
    clock.advance(SECONDS.toNanos(2));
  }

  @Test
  void aSoundDirectoryIsSavedWholeWithoutDeletedOrExpiredKeys() throws IOException {
    salvage(holding(files));
    assertEquals(model, saved);
    assertEquals(List.of(), outcome.flaws());
    assertTrue(outcome.totals().expired() > 0);
    assertFalse(outcome.member());
  }

  @Test
  void anIntentIsSavedOnlyIfItsTransactionWasDecided() throws IOException {
    SimulatedDisk disk = new SimulatedDisk(0, DISK_BYTES);
    try (SimulatedNode node =
        new SimulatedNode(
            disk, new SimulatedNode.Settings(2, 1 << 20, Fsync.ALWAYS, 8000), clock, 7)) {
      node.serve();
      // Transaction 1 has been decided in the shard of "home". Transaction 2 has not.
      log(node, "decided", TransactionRecord.Kind.PREPARE, 1, List.of());
      log(node, "undecided", TransactionRecord.Kind.PREPARE, 2, List.of());
      log(
          node,
          "home",
          TransactionRecord.Kind.COMMIT,
          1,
          List.of(new TransactionRecord.IntentName(shardOf("decided"), 1)));
      node.stop();
    }
    salvage(disk);
    assertEquals(Map.of("decided", "decided", "home", "home"), saved);
  }

  private static void log(
      SimulatedNode node,
      String key,
      TransactionRecord.Kind kind,
      long transaction,
      List<TransactionRecord.IntentName> participants)
      throws IOException {
    ByteBuffer text = UTF_8.encode(key).order(LITTLE_ENDIAN);
    int shard = shardOf(key);
    TransactionRecord record =
        TransactionRecord.begin(
            kind,
            shard,
            transaction,
            participants,
            new long[0],
            TransactionRecord.bytesForWrite(key.length(), key.length()));
    record
        .name(shardOf("home"), transaction)
        .order(1, 1)
        .addWrite(false, new Item().key(text, 0, key.length()).value(text, 0, key.length()));
    node.onOwnerOf(SimulatedCommand.delete(key), store -> store.replica().follow(record));
    node.call(SimulatedCommand.delete("another"));
  }

  private static int shardOf(String key) {
    return Shards.of(Hash.ofKey(UTF_8.encode(key).order(LITTLE_ENDIAN), 0, key.length()));
  }

  @Test
  void whatLiesAheadOfTheLogsOfAKilledNodeIsNoFlaw() throws IOException {
    assertTrue(
        killed.keySet().stream()
            .anyMatch(
                name ->
                    files.containsKey(name) && killed.get(name).length > files.get(name).length));
    salvage(holding(killed));
    assertEquals(model, saved);
    assertEquals(List.of(), outcome.flaws());
  }

  @Test
  void eachFlippedBitIsReportedAndCostsAtMostOneKey() throws IOException {
    List<String> names = List.copyOf(files.keySet());
    int spoiltKeys = 0;
    int namedKeys = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      SimulatedDisk disk = holding(files);
      Map<String, Integer> flips = new TreeMap<>();
      random
          .ints(1 + seed % 4, 0, names.size())
          .forEach(i -> flips.put(names.get(i), random.nextInt(files.get(names.get(i)).length)));
      flips.forEach(
          (name, at) -> disk.install(name, flipped(files.get(name), at, random.nextInt(8))));

      salvage(disk);

      String context = "seed " + seed + ": " + flips + " " + outcome.flaws();
      saved.forEach((key, value) -> assertTrue(everHeld.contains(key + "=" + value), context));
      flips.forEach((name, at) -> assertTrue(isReported(name, at), context));
      Set<String> spoilt = spoiltKeys();
      assertTrue(spoilt.size() <= harmful().size(), context);
      spoiltKeys += spoilt.size();
      spoilt.retainAll(
          harmful().stream()
              .flatMap(flaw -> flaw.keys().stream())
              .map(key -> new String(key, ISO_8859_1))
              .toList());
      namedKeys += spoilt.size();
    }
    assertTrue(spoiltKeys > 30 && namedKeys > 0.8 * spoiltKeys, namedKeys + " of " + spoiltKeys);
  }

  @Test
  void nothingIsLostWithTheStateAndEveryHeader() throws IOException {
    files.remove("baton.state");
    int[] at = {0};
    files.replaceAll((name, bytes) -> flipped(bytes, at[0]++ * 5 % FileId.END, 0));
    salvage(holding(files));
    assertEquals(model, saved);
    assertEquals(List.of(), harmful());
  }

  @Test
  void everyFileThatIsMissingOrCutShortIsNamed() throws IOException {
    for (String name : files.keySet()) {
      byte[] whole = files.get(name);
      if (whole.length == FileId.END) {
        continue;
      }
      for (int size : List.of(-1, 0, FileId.END, whole.length / 2)) {
        SimulatedDisk disk = holding(files);
        disk.install(name, Arrays.copyOf(whole, Math.max(0, size)));
        if (size < 0) {
          disk.delete(name);
        }
        salvage(disk);
        List<Flaw> flaws = name.equals("baton.state") ? outcome.flaws() : harmful();
        assertTrue(
            flaws.stream().anyMatch(flaw -> flaw.problem().contains(name)),
            name + " at " + size + ": " + outcome.flaws());
        assertTrue(saved.size() > model.size() / 3);
      }
    }
  }

  @Test
  void aPageThatTheDiskCannotReadCostsOnlyThatPage() throws IOException {
    String name =
        files.keySet().stream()
            .filter(each -> each.endsWith(".snapshot"))
            .findFirst()
            .orElseThrow();
    byte[] expected = files.get(name).clone();
    Arrays.fill(expected, 4096, 8192, (byte) 0);
    Disk.File sound = holding(files).open(name);
    InvocationHandler failing =
        (proxy, method, args) -> {
          if (method.getName().equals("read")
              && (long) args[1] < 8192
              && (long) args[1] + ((ByteBuffer) args[0]).remaining() > 4096) {
            throw new IOException("Input/output error");
          }
          return method.invoke(sound, args);
        };
    Disk.File file =
        (Disk.File)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Disk.File.class}, failing);
    assertArrayEquals(expected, FileStreams.from(new ReadableParts(file), 0).readAllBytes());
  }

  @Test
  void theCommandSavesWhatANodeRefusesAndRestoreTakesIt(@TempDir Path scratch) throws Exception {
    Path directory = Files.createDirectories(scratch.resolve("data/damaged"));
    String key =
        model.keySet().stream()
            .filter(each -> model.get(each).length() > 50)
            .findFirst()
            .orElseThrow();
    files.replaceAll(
        (name, bytes) -> {
          int at = new String(bytes, ISO_8859_1).indexOf(key + model.get(key));
          // The key's length is the second byte of its record, and this makes it 32 longer.
          int keyAt =
              name.endsWith(".log") ? KeyChange.bytesFor(0, 0) : SnapshotFormat.MIN_ENTRY_BYTES - 1;
          return at < 0 ? bytes : flipped(bytes, at - keyAt + 1, 5);
        });
    files.put("baton.node", new byte[1]);
    for (Map.Entry<String, byte[]> file : files.entrySet()) {
      Files.write(directory.resolve(file.getKey()), file.getValue());
    }
    Path backup = scratch.resolve("backup");

    try (ChildProcess salvage =
        new ChildProcess(
            Baton.class,
            scratch,
            Map.of(),
            "salvage",
            "--data-dir",
            directory.toString(),
            backup.toString())) {
      String report = salvage.assertExits(0).out();
      for (String part : List.of("not saved: " + directory, "may be missing", "only the shards")) {

        assertTrue(report.contains(part), report);
      }
      String leaked = model.get(key).substring(0, 32);
      assertFalse(report.contains(leaked), report);
      Path list = Path.of(report.substring(report.lastIndexOf(" are in ") + 8).strip());
      assertEquals(Set.of(key + leaked), Set.copyOf(Files.readAllLines(list)));
      assertEquals("rw-------", PosixFilePermissions.toString(Files.getPosixFilePermissions(list)));
    }
    assertEquals(files.keySet(), Set.copyOf(new LocalDisk(directory).names()));

    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .fabrics(List.of("tcp"))
            .dataDir(directory.getParent())
            .maxData(1 << 20)
            .build();
    try (Node node = Node.start(settings);
        BatonClient client =
            BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric("tcp").connect()) {
      Restore.run(BackupTargets.of(node), backup);
      model.remove(key);
      model.forEach(
          (each, value) ->
              assertArrayEquals(value.getBytes(ISO_8859_1), client.get(each.getBytes(ISO_8859_1))));

      assertRefused("in use", directory.getParent(), backup);
      assertRefused("is inside", directory, directory.resolve("backup"));
      assertRefused("holds no log", Files.createDirectory(scratch.resolve("empty")), backup);
    }
  }

  private void salvage(SimulatedDisk disk) throws IOException {
    disk.observe(
        new SimulatedDisk.Observer() {
          @Override
          public void during(SimulatedDisk.Call call, String name) {
            assertEquals(SimulatedDisk.Call.READ, call, name);
          }
        });
    saved = new TreeMap<>();
    outcome =
        Salvage.run(
            disk,
            entries ->
                entries.forEach(
                    (kind, key, value, version, expiry) ->
                        saved.put(
                            ISO_8859_1.decode(key).toString(),
                            ISO_8859_1.decode(value).toString())),
            clock.wallMs());
    assertEquals(0, disk.openFiles());
    assertEquals(saved.size(), outcome.totals().entries());
  }

  private List<Flaw> harmful() {
    return outcome.flaws().stream().filter(flaw -> flaw.harm() != Flaw.Harm.NONE).toList();
  }

  private Set<String> spoiltKeys() {
    return Stream.concat(model.keySet().stream(), saved.keySet().stream())
        .filter(key -> !Objects.equals(model.get(key), saved.get(key)))
        .collect(Collectors.toCollection(HashSet::new));
  }

  private boolean isReported(String name, int at) {
    for (Flaw flaw : outcome.flaws()) {
      Matcher range = RANGE.matcher(flaw.problem());
      if (flaw.problem().contains(name)) {
        if (!range.find()) {
          return name.equals("baton.state") || at < FileId.END;
        }
        int from = Integer.parseInt(range.group(2));
        return from <= at && at < from + Integer.parseInt(range.group(1));
      }
    }
    return false;
  }

  private static void assertRefused(String why, Path directory, Path file) {
    String message =
        assertThrows(IOException.class, () -> Salvage.run(directory, file, 0)).getMessage();
    assertTrue(message.contains(why), message);
  }

  private static SimulatedDisk holding(Map<String, byte[]> files) {
    SimulatedDisk disk = new SimulatedDisk(0, DISK_BYTES);
    files.forEach(disk::install);
    return disk;
  }

  private static byte[] flipped(byte[] bytes, int at, int bit) {
    byte[] copy = bytes.clone();
    copy[at] ^= (byte) (1 << bit);
    return copy;
  }
}
