package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.access.TestAccess;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ServingState;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.Log;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import io.batonkv.transport.rdma.RdmaListener;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The workers of two nodes, with a fixed map in place of a control plane. A write needs both
 * copies, so none is answered unless it has been replicated.
 */
@Tag("rdma")
final class ReplicationRdmaTest {
  private static final String FIRST_RAIL = "192.0.2.1";
  private static final String SECOND_RAIL = "198.51.100.1";
  private static final String TCP = "127.0.0.1";

  private static final Duration LEASE = Duration.ofMillis(250);
  private static final long EPOCH = 2;
  private static final SimulatedCommand PUT = SimulatedCommand.put("key", "v".repeat(10_000));

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  /** The address from which the backup's latest link came. */
  private volatile String source = "";

  private Side primary;

  /** One node's worker. */
  private record Side(Member self, LoopThread thread, Store store, Replicators replicators) {}

  @BeforeEach
  void requireGuest() {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it deletes the guest's devices");
  }

  @AfterEach
  void closeAll() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void itGoesOnOverTheOtherRailOrElseOnTcpUntilTheRailReturns(boolean twoRails) throws Exception {
    start(twoRails ? FIRST_RAIL + "," + SECOND_RAIL : SECOND_RAIL);
    awaitWriteOver(SECOND_RAIL);
    KernelCounters.deleteDevice(1);
    try {
      awaitWriteOver(twoRails ? FIRST_RAIL : TCP);
    } finally {
      KernelCounters.addDevice(1);
    }
    awaitWriteOver(twoRails ? FIRST_RAIL : SECOND_RAIL);
  }

  private void awaitWriteOver(String address) throws Exception {
    Rig.eventually("a write over " + address, () -> source.equals(address) && put() == Status.OK);
  }

  private Status put() throws Exception {
    CompletableFuture<Status> status = new CompletableFuture<>();
    primary.thread.execute(
        () -> PUT.execute(primary.store, EPOCH, answer -> status.complete(answer.status())));
    return Rig.await(status);
  }

  private void start(String rails) throws Exception {
    List<InetAddress> addresses = DialSettings.parseRdmaAddresses(rails);
    RdmaListener rdma = new RdmaListener(addresses, 0, new RegionMemory(4096));
    opened.push(rdma);
    Acceptor acceptor = new Acceptor(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    primary = sideOf(1, TCP + ":1", addresses);
    Side backup = sideOf(2, Endpoints.describe(acceptor.address()), addresses);
    opened.push(acceptor);
    acceptor.serve(
        new Service(
            Secret.NONE,
            List.of(rdma, new TcpListener()),
            Map.of(),
            ByteBuffer.allocate(0),
            () -> new Service.Owner(backup.thread, link -> accept(backup, link))));
    ClusterMap map = mapOf(List.of(primary.self, backup.self));
    backup.replicators.applyMap(map, () -> {});
    primary.replicators.applyMap(map, () -> {});
  }

  /** The first link has to be on the rail that is to be lost. */
  private void accept(Side backup, Link link) {
    String from = Addresses.hostOf(link.peer());
    if (source.isEmpty() && !from.equals(SECOND_RAIL)) {
      link.close();
    } else {
      source = from;
      backup.replicators.ownerOfLinksTo(0).onLink().accept(link);
    }
  }

  private Side sideOf(long id, String address, List<InetAddress> rails) throws Exception {
    WorkerState contents = new WorkerState(Tables.create());
    LoopThread thread = new LoopThread("node-" + id);
    StoreSettings settings = new StoreSettings(1, new Capacity(1 << 20), LEASE.toNanos(), () -> 1);
    Store store =
        CompletableFuture.supplyAsync(
                () ->
                    new Store(thread.loop(), 0, contents, Log.NONE, settings, new WorkerCounters()),
                thread)
            .get();
    Member self =
        new Member(
            id, address, "", 1, LEASE.toNanos(), id, 0, Member.State.UP, false, false, false);
    NodeContext context =
        new NodeContext(
            null,
            null,
            false,
            TestAccess.open(),
            null,
            Fsync.ALWAYS,
            LEASE,
            DialSettings.AUTO,
            rails,
            List.of(new NodeContext.WorkerHandle(thread, store, Log.NONE)),
            null,
            null,
            null);
    Replicators replicators = new Replicators(context, 1, self, false, (worker, reports) -> {});
    replicators.setLeaseEnd(ServingState.FOR_EVER);
    Stream.<AutoCloseable>of(contents, replicators::close, thread).forEach(opened::push);
    return new Side(self, thread, store, replicators);
  }

  private static ClusterMap mapOf(List<Member> members) {
    List<ShardCopy> copies =
        members.stream().map(each -> new ShardCopy(each.id(), ShardCopy.State.IN_SYNC)).toList();
    Placement shard = new Placement(EPOCH, EPOCH, 1, Member.NONE, 2, copies);
    return new ClusterMap(1, EPOCH, 0, 0, 2, 2, members, Collections.nCopies(Shards.COUNT, shard));
  }
}
