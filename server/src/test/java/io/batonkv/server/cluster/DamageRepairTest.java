package io.batonkv.server.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.access.Caller;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Login;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A damaged member and a mock leader, whose map no real cluster could be relied on to reach. */
@Timeout(120)
final class DamageRepairTest {
  private static final long DAMAGED = 1;
  private static final long OTHER_COPY = 2;
  private static final long LEADER = 3;

  @TempDir Path directory;

  @Test
  void itGivesUpWithItsFilesInPlaceIfTheOtherCopiesStayDown() throws Exception {
    InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (ControlPort leader = newPort();
        ControlPort own = newPort();
        Acceptor acceptor = new Acceptor(loopback)) {
      ClusterMap map = withBothCopiesDown(Endpoints.describe(acceptor.address()));
      byte[] toProbe =
          new ProbeReply(ProbeReply.State.MEMBER, leader.process, LEADER, 0, "", "", 0, map)
              .encode();
      byte[] status = new ControlReply(LEADER, LEADER, true, false, "", map).encode();
      leader.answerWith(
          request ->
              completedFuture(ControlTopic.of(request) == ControlTopic.PROBE ? toProbe : status));
      acceptor.serve(
          new Service(
              Secret.NONE,
              List.of(new TcpListener()),
              Map.of(),
              ByteBuffer.allocate(0),
              () ->
                  leader.owner(
                      new Caller(new Login("", null, "", false), Rights.ALL, () -> true))));

      Disk disk = new LocalDisk(directory);
      new NodeIdentity(DAMAGED, 0, 0, false, NodeIdentity.Stage.MEMBER, map).write(disk);
      DamageRepair repair =
          new DamageRepair(
              own, disk, loopback, new DamagedFileException(disk.path(MemberFiles.RAFT)));
      ClusterSettings flags = new ClusterSettings(List.of(), null, "", 2, 1);

      String why =
          assertThrows(IOException.class, () -> repair.run(flags, true, Duration.ofMillis(250)))
              .getMessage();
      assertTrue(why.contains("the other copies of some of its shards are down too"), why);
      assertTrue(why.contains("baton salvage --data-dir " + directory), why);
      assertEquals(List.of(NodeIdentity.FILE), List.copyOf(disk.names()));
    }
  }

  private static ControlPort newPort() {
    return new ControlPort(
        Credentials.NONE,
        Duration.ofSeconds(30),
        new Readiness(new CompletableFuture<>()),
        new CompletableFuture<>());
  }

  /** Every member has the mock's address, so that nothing else is dialled. */
  private static ClusterMap withBothCopiesDown(String address) {
    List<Member> members =
        Stream.of(DAMAGED, OTHER_COPY, LEADER)
            .map(
                id ->
                    new Member(
                        id,
                        address,
                        "",
                        1,
                        1_000_000_000,
                        id,
                        0,
                        Member.State.DOWN,
                        false,
                        false,
                        false))
            .map(each -> each.id() == LEADER ? each.with(Member.State.UP).withVote(true) : each)
            .toList();
    List<ShardCopy> copies =
        Stream.of(DAMAGED, OTHER_COPY)
            .map(id -> new ShardCopy(id, ShardCopy.State.IN_SYNC))
            .toList();
    Placement unled = new Placement(2, 2, Member.NONE, Member.NONE, 2, copies);
    return new ClusterMap(7, 2, 0, 0, 2, 1, members, Collections.nCopies(Shards.COUNT, unled));
  }
}
