package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaClientTest extends ClientContract {
  @Override
  String fabric() {
    return "rdma";
  }

  @Test
  void aClosedClientLeavesNoThreadQueuePairOrMemory() throws Exception {
    String address = "127.0.0.1:" + node.port();
    // The node, in this process too, grows its pools at the first use.
    ClientApplication.useAndClose(address, fabric());
    Set<Thread> threads = Thread.getAllStackTraces().keySet();
    long descriptors = KernelCounters.descriptors();
    long queuePairs = KernelCounters.queuePairs();
    BatonClient own = connect(node);
    own.put(bytes("closing"), new byte[100_000]);
    Rig.await(own.async().get(bytes("closing")));
    long direct = ClientApplication.directBytes();
    long pinnedKib = KernelCounters.pinnedKib();
    own.close();

    assertEquals(
        List.of(),
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> !threads.contains(thread) && thread.getName().startsWith("baton"))
            .toList());
    assertTrue(ClientApplication.directBytes() <= direct - OneSided.MAX_BYTES);
    assertTrue(KernelCounters.pinnedKib() <= pinnedKib - (OneSided.MAX_BYTES >> 10));
    Rig.eventually(
        "the node's end of the link",
        () ->
            KernelCounters.queuePairs() <= queuePairs
                && KernelCounters.descriptors() <= descriptors);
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
      assertTrue(
          KernelCounters.sendsReceived() - sends < 10,
          "the kernel counted " + (KernelCounters.sendsReceived() - sends) + " SENDs");
    }
  }
}
