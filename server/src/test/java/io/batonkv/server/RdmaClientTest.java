package io.batonkv.server;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.rdma.Kernel;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaClientTest extends ClientContract {
  @Override
  String fabric() {
    return "rdma";
  }

  @Test
  void getsPassTheNodesProcessorBy() throws IOException {
    try (Node quiet = Node.start(settings().lease(Duration.ofMinutes(5)).build());
        BatonClient reader = connect(quiet)) {
      reader.put(bytes("small"), bytes("value"));
      reader.put(bytes("large"), new byte[5000]);
      reader.get(bytes("the first brings the lease"));
      long sends = Kernel.sendsReceived();
      for (int i = 0; i < 100; i++) {
        assertArrayEquals(bytes("value"), reader.get(bytes("small")));
        assertEquals(5000, reader.get(bytes("large")).length);
        assertNull(reader.get(bytes("absent")));
      }

      assertEquals(1L, quiet.metrics().getGauges().get("requests.get").getValue());
      assertTrue(
          Kernel.sendsReceived() - sends < 10,
          "the kernel counted " + (Kernel.sendsReceived() - sends) + " SENDs");
    }
  }
}
