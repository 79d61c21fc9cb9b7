package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.codahale.metrics.Gauge;
import io.batonkv.client.BatonClient;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaClientTest extends ClientContract {
  @Override
  String fabric() {
    return "rdma";
  }

  /** Enough for each kind of bound and of limit. The other fabrics and the soak run more. */
  @Override
  int rangeRounds() {
    return 10;
  }

  @Test
  void aClosedClientLeavesNoThreadQueuePairOrMemory() throws Exception {
    // The node is in this process too. A worker starts a thread, and grows its pools, at its first
    // link on each rail, and a client picks its rail at random.
    try (Node lone = Node.start(settings().workers(1).build())) {
      for (Gauge<?> links :
          lone.metrics()
              .getGauges((name, any) -> name.matches("rails\\.\\d+\\.links\\.open"))
              .values()) {
        Rig.eventually(
            "a link on each rail",
            () -> {
              try (BatonClient first = connect(lone)) {
                first.put(bytes("opening"), new byte[100_000]);
                return (Long) links.getValue() > 0;
              }
            });
      }
      ClientApplication.useAndClose("127.0.0.1:" + lone.port(), fabric());
      assertAClosedClientLeavesNothing(lone);
    }
  }

  private void assertAClosedClientLeavesNothing(Node lone) throws Exception {
    Set<Thread> threads = Thread.getAllStackTraces().keySet();
    long descriptors = KernelCounters.descriptors();
    long queuePairs = KernelCounters.queuePairs();
    BatonClient own = connect(lone);
    own.put(bytes("closing"), new byte[100_000]);
    Rig.await(own.async().get(bytes("closing")));
    long direct = ClientApplication.directBytes();
    long pinnedKib = KernelCounters.pinnedKib();
    own.close();

    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (!threads.contains(thread) && thread.getName().startsWith("baton")) {
        // A close waits only briefly for the threads that may be in code other than Baton's.
        assertTrue(thread.getName().matches("baton-(callback|resolver)"), thread::toString);
        Rig.eventually("the end of " + thread, () -> !thread.isAlive());
      }
    }
    assertTrue(ClientApplication.directBytes() <= direct - OneSided.MAX_BYTES);
    assertTrue(KernelCounters.pinnedKib() <= pinnedKib - (OneSided.MAX_BYTES >> 10));
    Rig.eventually(
        "the node's end of the link",
        () ->
            KernelCounters.queuePairs() <= queuePairs
                && KernelCounters.descriptors() <= descriptors);
  }

  @Test
  void aClientThatHadToStartOnTcpMovesToRdmaAndCountsEachWriteOnce() throws Exception {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it deletes a device of the guest");
    NodeSettings.Builder oneRail =
        settings()
            .workers(1)
            .fabrics(List.of("rdma", "tcp"))
            .parse(Settings.RDMA_ADDRESSES, "198.51.100.1");
    try (Node lone = Node.start(oneRail.build())) {
      BatonClient late;
      KernelCounters.deleteDevice(1);
      try {
        late =
            BatonClient.builder().nodes("127.0.0.1:" + lone.port()).timeout(Rig.PATIENCE).connect();
        assertEquals("tcp", late.fabric());
      } finally {
        KernelCounters.addDevice(1);
      }
      try (late) {
        AtomicLong count = new AtomicLong();
        Rig.eventually(
            "the move",
            () -> {
              boolean moved = late.fabric().equals("rdma");
              assertEquals(count.incrementAndGet(), late.increment(bytes("count"), 1));
              return moved;
            });
        Gauge<?> links = lone.metrics().getGauges().get("links.open");
        Rig.eventually("the tcp link's end", () -> links.getValue().equals(1L));
      }
    }
  }

  @Test
  void aMoveToRdmaMayTakeLongerThanTheClientsTimeOut() throws Exception {
    DialSettings hasty = new DialSettings("auto", Credentials.NONE, Duration.ofNanos(1), 1);
    try (LoopThread thread = new LoopThread("test-hasty");
        Dialer dialer = new Dialer(thread, hasty)) {
      Connector connector = dialer.to(List.of(node.address()));
      Rig.eventually(
          "a link on rdma",
          () ->
              Rig.await(
                  AsyncSteps.on(
                      thread,
                      () ->
                          connector
                              .connectOnRdma()
                              .handle(
                                  (made, failure) -> {
                                    if (made != null) {
                                      made.link().close();
                                    }
                                    return made != null;
                                  }))));
    }
  }

  @Test
  void getsPassTheNodesProcessorBy() throws IOException {
    try (Node quiet = Node.start(settings().lease(Duration.ofMinutes(5)).build());
        BatonClient reader = connect(quiet)) {
      reader.put(bytes("small"), bytes("value"));
      reader.put(bytes("large"), new byte[5000]);
      reader.get(bytes("the first brings the lease"));
      long sends = KernelCounters.sendsReceived();
      for (int i = 0; i < 100; i++) {
        assertArrayEquals(bytes("value"), reader.get(bytes("small")));
        assertEquals(5000, reader.get(bytes("large")).length);
        assertNull(reader.get(bytes("absent")));
      }

      assertEquals(1L, quiet.metrics().getGauges().get("requests.get").getValue());
      // By RPC, any one kind of GET would take 200. The class's own client adds a few a second.
      long counted = KernelCounters.sendsReceived() - sends;
      assertTrue(counted < 200, "the kernel counted " + counted + " SENDs");
    }
  }
}
