package io.batonkv.server.raft;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.raft.Register.Value;
import io.batonkv.server.simulation.CapturedLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a voter's start makes of Ratis's files after a crash, and after damage. */
class RaftRecoveryTest extends GroupFixture {
  private static final String OPEN = "log_inprogress";

  @AutoClose final CapturedLog log = new CapturedLog();

  @Test
  void aLastEntryThatIsTornAtAnyByteIsCut() throws IOException {
    RatisRegister node = group.found(1, 1);
    int start = RaftSegment.read(fileOf(1, OPEN)).end();
    node.replace(node.leadingTerm(), 1, new Value(2, new byte[] {1, 2, 3})).join();
    group.stop(1);
    Path file = fileOf(1, OPEN);
    byte[] whole = Files.readAllBytes(file);

    for (int size = start; size < whole.length; size++) {
      for (byte[] torn : tears(whole, size)) {
        Files.write(file, torn);
        new RaftRecovery(new LocalDisk(file.getParent()), -1).repair();
        assertArrayEquals(Arrays.copyOf(whole, start), Files.readAllBytes(file), "at " + size);
      }
    }

    Files.write(file, tears(whole, whole.length - 9).get(1));
    log.take();
    group.open(1);
    assertTrue(log.take().contains("cut a torn entry from " + file + " at offset " + start));
    group.assertHolds(1);
    group.advance(1, 2);
  }

  @Test
  void aVoterCatchesUpAfterItsLastEntryWasTorn() throws IOException {
    group.foundThree();
    group.makeLeader(3);
    group.advance(1, 3);
    group.stop(3);
    // No crash tears an entry that has been acknowledged, so this one must be safe without node 3.
    group.assertHolds(3);
    Path file = fileOf(3, OPEN);
    byte[] whole = Files.readAllBytes(file);
    Files.write(file, tears(whole, RaftSegment.read(file).end() - 9).get(2));

    group.open(3);
    group.makeLeader(3);
    group.assertHolds(3);
  }

  /** A leader's first entry names the voters, and Ratis has copied it to a file of its own. */
  @Test
  void aTornEntryOfVotersIsCutToo() throws IOException {
    group.found(1, 1);
    group.stop(1);
    group.open(1);
    group.stop(1);
    Path file = fileOf(1, OPEN);
    Files.write(file, tears(Files.readAllBytes(file), RaftSegment.read(file).end() - 9).get(1));
    for (int start = 0; start < 2; start++) {
      group.open(1);
      group.assertHolds(1);
      group.stop(1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "Raft", "RaftLog1", "\0\0\0\0\0\0\0\0\0", "garbage in the header"})
  void aNewSegmentWithNoEntryAndHalfWrittenMetaFilesAreDropped(String content) throws IOException {
    group.found(1, 1);
    group.stop(1);
    Path file = fileOf(1, OPEN);
    long next = RaftSegment.read(file).last() + 1;
    for (String name : List.of(OPEN + "_" + next, "raft-meta.tmp", "raft-meta.conf.tmp")) {
      Files.writeString(file.resolveSibling(name), content);
    }
    group.open(1);
    group.advance(1, 2);
  }

  @Test
  void aSegmentThatWasCutButNotYetRenamedIsRenamed() throws IOException {
    group.found(1, 1);
    group.stop(1);
    Path file = fileOf(1, OPEN);
    Files.move(file, file.resolveSibling("log_0-9"));
    for (int version = 1; version <= 2; version++) {
      group.open(1);
      group.advance(version, version + 1);
      group.stop(1);
    }
  }

  /** So a crash leaves it that comes while a snapshot from the leader is installed. */
  @Test
  void aLogThatEndsBeforeTheSnapshotIsDropped() throws IOException {
    group.found(1, 1);
    Path first = fileOf(1, OPEN);
    byte[] old = Files.readAllBytes(first);
    group.advance(1, 70);
    group.stop(1);
    Files.deleteIfExists(group.settings(1).directory().resolve("generation-1.applied"));
    for (Path file : filesOf(1)) {
      if (file.getFileName().toString().startsWith("log_")) {
        Files.delete(file);
      }
    }
    Files.write(first, old);

    group.open(1);
    long version = group.onLeader(RatisRegister::confirm).version();
    assertTrue(version > 60, "version " + version);
    group.advance(version, version + 1);
  }

  @Test
  void anyOtherDamageIsNamedAndLeftAsItIs() throws IOException {
    group.found(1, 1);
    group.stop(1);
    group.open(1);
    group.advance(1, 4);
    Path mark = group.settings(1).directory().resolve("generation-1.applied");
    long last = RaftSegment.read(fileOf(1, OPEN)).last();
    Group.await("the last entry is marked", () -> markedIndex(mark) == last);
    group.stop(1);
    Path open = fileOf(1, OPEN);
    Path closed = fileOf(1, "log_0-");
    Path meta = open.resolveSibling("raft-meta");
    Path voters = open.resolveSibling("raft-meta.conf");

    for (Path file : List.of(open, closed, meta, voters, mark, fileOf(1, "group"))) {
      byte[] good = Files.readAllBytes(file);
      assertRefused(file, new byte[0]);
      assertRefused(file, Arrays.copyOf(good, 9));
      if (!file.equals(meta)) {
        for (int at : List.of(0, 9, 12)) {
          byte[] bad = good.clone();
          bad[at] ^= 1;
          assertRefused(file, bad);
        }
      }
    }
    assertRefused(meta, "term=1\nvotedFor=1\n".getBytes(UTF_8));
    for (Path file : List.of(open, closed, meta, voters)) {
      assertRefusedWithout(file);
    }
    assertRefusedWithout(open.getParent());

    group.open(1);
    group.assertHolds(4);
  }

  @Test
  void anEntryIsNotCommittedToASegmentThatHasBeenDeleted() throws IOException {
    RatisRegister node = group.found(1, 1);
    Files.delete(fileOf(1, OPEN));
    CompletableFuture<Value> replaced = node.replace(node.leadingTerm(), 1, Group.value(2));
    Group.await("it fails", () -> replaced.isDone() || !group.failures.isEmpty());
    group.stop(1);
    assertTrue(group.failures.remove(0).getMessage().contains("was deleted or moved"));
  }

  /** The file cut to that size, and then with zeros or with garbage after the cut. */
  private static List<byte[]> tears(byte[] whole, int size) {
    byte[] cut = Arrays.copyOf(whole, size);
    byte[] zeros = Arrays.copyOf(cut, whole.length + 500);
    byte[] garbage = new byte[zeros.length];
    new Random(size).nextBytes(garbage);
    System.arraycopy(cut, 0, garbage, 0, size);
    garbage[size] = (byte) ~whole[size];
    return List.of(cut, whole[size] == 0 ? cut : zeros, garbage);
  }

  private static long markedIndex(Path mark) {
    try {
      AppliedMark found = AppliedMark.read(mark);
      return found == null ? -1 : found.index();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void assertRefused(Path file, byte[] bad) throws IOException {
    byte[] good = Files.readAllBytes(file);
    Files.write(file, bad);
    String message =
        assertThrows(DamagedFileException.class, () -> group.open(1), file::toString).getMessage();
    assertTrue(message.startsWith(file + " is damaged"), message);
    assertArrayEquals(bad, Files.readAllBytes(file));
    Files.write(file, good);
  }

  private void assertRefusedWithout(Path file) throws IOException {
    Path aside = Files.move(file, group.settings(1).directory().resolveSibling("aside"));
    String message =
        assertThrows(DamagedFileException.class, () -> group.open(1), file::toString).getMessage();
    assertTrue(message.contains("missing"), message);
    Files.move(aside, file, StandardCopyOption.REPLACE_EXISTING);
  }
}
