package io.batonkv.server.raft;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.raft.RatisRegister.Settings;
import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class SoleVoterTest extends GroupFixture {
  @Test
  void theFounderLeadsAtOnceAndComparesBeforeItSets() throws IOException {
    RatisRegister node = group.found(1, 7);
    long term = node.leadingTerm();
    assertEquals(1, node.leader());
    assertEquals(Set.of(1L), node.voters());
    assertEquals(7, node.confirm(term).join().version());
    assertEquals(8, node.replace(term, 7, Group.value(8)).join().version());
    assertArrayEquals(Group.value(8).bytes(), node.replace(term, 7, Group.value(9)).join().bytes());
    failureOf(node.confirm(term + 1));
    failureOf(node.confirm(Register.NONE));
  }

  @Test
  void foundingAgainResetsNothing() throws IOException {
    group.found(1, 1);
    group.advance(1, 3);
    group.stop(1);
    assertNotEquals(Register.NONE, group.found(1, 50).leadingTerm());
    group.assertHolds(3);
  }

  @Test
  void aFoundingCutShortIsFinishedByOpen() throws IOException {
    GroupFile.establish(group.settings(1), Group.value(4));
    group.open(1);
    group.assertHolds(4);
  }

  @Test
  void anEntryAppendedInAnotherTermHasNoEffect() throws IOException {
    RaftCommand command =
        RaftCommand.decode(ByteBuffer.wrap(RaftCommand.replace(5, 1, Group.value(2)).encode()));
    assertTrue(command.takesEffect(Group.value(1), 5));
    assertFalse(command.takesEffect(Group.value(1), 6));
  }

  @Test
  void theLargestValueFitsAndALargerOneIsRefused() throws IOException {
    RatisRegister node = group.found(1, 1);
    long term = node.leadingTerm();
    failureOf(node.replace(term, 1, new Value(2, new byte[RatisRegister.MAX_VALUE_BYTES + 1])));
    assertEquals(
        2,
        node.replace(term, 1, new Value(2, new byte[RatisRegister.MAX_VALUE_BYTES]))
            .join()
            .version());
  }

  @Test
  void storageStaysSmallAndConfirmingWritesNothing() throws IOException {
    group.found(1, 1);
    group.advance(1, 300);
    byte[] log = Files.readAllBytes(fileOf(1, "log_inprogress"));
    group.assertHolds(300);
    assertArrayEquals(log, Files.readAllBytes(fileOf(1, "log_inprogress")));
    group.stop(1);
    assertTrue(filesOf(1).stream().mapToLong(file -> file.toFile().length()).sum() < 3 << 20);
    group.open(1);
    group.assertHolds(300);
  }

  @Test
  void aSnapshotIsRecoveredFromAnInstallCutShortAndRefusedIfDamagedOrMissing() throws IOException {
    group.found(1, 1);
    group.advance(1, 70);
    group.stop(1);
    Path snapshot = fileOf(1, "value-");
    Files.move(snapshot.getParent(), snapshot.getParent().resolveSibling("sm.tmp20250101"));
    group.open(1);
    group.assertHolds(70);
    group.stop(1);
    damage(snapshot);
    assertThrows(DamagedFileException.class, () -> group.open(1));
    Files.delete(snapshot);
    String message = assertThrows(DamagedFileException.class, () -> group.open(1)).getMessage();
    assertTrue(message.contains("missing"), message);
  }

  @Test
  void aLogThatCannotBeWrittenIsReportedOnce() throws IOException {
    RatisRegister node = group.found(1, 1);
    long term = node.leadingTerm();
    Path log = fileOf(1, "log_inprogress").getParent();
    Files.move(log, log.resolveSibling("gone"));
    var unused = node.replace(term, 1, Group.value(2));
    Group.await("the failure is reported", () -> !group.failures.isEmpty());
    assertEquals(Register.NONE, node.leadingTerm());
    failureOf(node.confirm(term));
    group.stop(1);
    assertEquals(1, group.failures.size());
    group.failures.clear();
  }

  @Test
  void aNonVoterRunsNoServerWhateverStrayBytesReachIt() throws IOException {
    group.open(2);
    Settings own = group.settings(2);
    Settings otherCluster =
        new Settings(own.directory(), 99, 1, 1, own.minElectionTimeout(), own.longestPin());
    Settings otherGeneration =
        new Settings(
            own.directory(), Group.CLUSTER, 2, 1, own.minElectionTimeout(), own.longestPin());
    for (byte[] request :
        List.of(
            new byte[0],
            new byte[100],
            RaftEnvelope.wrap(own, 2, RaftEnvelope.Kind.APPEND_ENTRIES, new byte[] {-1, -1}),
            RaftEnvelope.wrap(own, 3, RaftEnvelope.Kind.TERM, new byte[0]),
            RaftEnvelope.wrap(otherCluster, 2, RaftEnvelope.Kind.TERM, new byte[0]),
            RaftEnvelope.wrap(otherGeneration, 2, RaftEnvelope.Kind.TERM, new byte[0]))) {
      assertInstanceOf(IOException.class, failureOf(group.node(2).handle(request)));
    }
    assertEquals(Set.of(), group.node(2).voters());
    assertEquals(Register.NONE, group.node(2).leader());
    assertEquals(List.of(own.directory().resolve("group")), filesOf(2));
  }

  private static void damage(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    bytes[1000] ^= 1;
    Files.write(file, bytes);
  }
}
