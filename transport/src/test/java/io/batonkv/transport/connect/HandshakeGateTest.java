package io.batonkv.transport.connect;

import static io.batonkv.transport.connect.HandshakeGate.PLACES;
import static io.batonkv.transport.connect.HandshakeGate.PLACES_PER_HOST;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class HandshakeGateTest {
  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final HandshakeGate gate = new HandshakeGate(loop);
  private final List<CompletableFuture<Boolean>> outcomes = new ArrayList<>();
  private final List<Integer> begun = new ArrayList<>();

  @Test
  void aHostsFloodHoldsUpOnlyItselfAndItsNewestGoesFirst() throws Exception {
    for (int i = 0; i < 100; i++) {
      enter(1);
    }
    enter(2);
    assertEquals(PLACES_PER_HOST + 1, begun.size());
    assertEquals(100, begun.get(PLACES_PER_HOST));

    outcomes.get(99).cancel(false);
    outcomes.get(0).complete(true);
    loop.doWork();
    assertEquals(List.of(98), begun.subList(PLACES_PER_HOST + 1, begun.size()));
  }

  @Test
  void peersThatNeverAnswerGiveUpTheirPlacesOnce() throws Exception {
    for (int host = 0; host < 3 * PLACES; host++) {
      enter(host);
    }
    assertEquals(PLACES, begun.size());

    nowNs += HandshakeGate.PLACE_NS;
    loop.doWork();
    assertEquals(2 * PLACES, begun.size());
    outcomes.subList(0, PLACES).forEach(outcome -> outcome.cancel(false));
    loop.doWork();
    assertEquals(2 * PLACES, begun.size());
  }

  private void enter(int host) throws Exception {
    int number = outcomes.size();
    outcomes.add(new CompletableFuture<>());
    InetAddress source =
        InetAddress.getByAddress(new byte[] {127, 0, (byte) (host >> 8), (byte) host});
    AsyncSteps.then(
        gate.enter(source, outcomes.get(number)), outcomes.get(number), now -> begun.add(number));
    loop.doWork();
  }
}
