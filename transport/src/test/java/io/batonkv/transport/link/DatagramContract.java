package io.batonkv.transport.link;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.randomBytes;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a fabric with datagrams must do besides. Within one host it loses and reorders none. */
public abstract class DatagramContract extends TransfersContract {
  private record Ends(Pair links, DatagramProbe client, DatagramProbe node) {}

  @Test
  void datagramsOfEverySizeArriveWholeBothWays() throws Exception {
    Ends ends = connectPaths();
    int max = ends.client.path.maxBytes();
    assertEquals(max, ends.node.path.maxBytes());
    for (int size : new int[] {0, 1, 123, 124, 125, 500, max}) {
      byte[] datagram = randomBytes(size, size);
      assertTrue(ends.client.send(datagram));
      assertArrayEquals(datagram, take(ends.node.arrivals));
      assertTrue(ends.node.send(datagram));
      assertArrayEquals(datagram, take(ends.client.arrivals));
    }
    rig.nodeThread.await(() -> assertTrue(ends.node.path.portBusyNs() > 0));
    assertTrue(ends.links.node().messages.isEmpty() && ends.links.client().messages.isEmpty());
  }

  @Test
  void bothEndsHaveOneKeyThatNoOtherLinkHas() throws Exception {
    Ends ends = connectPaths();
    assertEquals(DatagramPath.KEY_BYTES, ends.client.path.key().length);
    assertArrayEquals(ends.client.path.key(), ends.node.path.key());
    assertFalse(Arrays.equals(ends.client.path.key(), connectPaths().client.path.key()));
  }

  @Test
  void eachPathGetsOnlyItsOwnDatagramsAndEndsWithItsLink() throws Exception {
    List<Ends> all = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      all.add(connectPaths());
    }
    Ends closed = all.remove(2);
    // In one task, so that the link closes with a datagram on its way to it.
    rig.clientThread.await(
        () -> {
          assertTrue(closed.node.send(new byte[1]));
          closed.links.client().link.close();
          assertFalse(closed.client.send(new byte[1]));
        });
    await(closed.links.node().closed);
    assertFalse(closed.node.send(new byte[1]));

    for (int i = 0; i < all.size(); i++) {
      assertTrue(all.get(i).node.send(randomBytes(40, i)));
    }
    for (int i = 0; i < all.size(); i++) {
      assertArrayEquals(randomBytes(40, i), take(all.get(i).client.arrivals));
    }
    assertTrue(closed.client.arrivals.isEmpty());
  }

  private Ends connectPaths() throws Exception {
    Pair pair = connect();
    return new Ends(
        pair,
        new DatagramProbe(rig.clientThread, pair.client().link),
        new DatagramProbe(rig.nodeThread, pair.node().link));
  }
}
