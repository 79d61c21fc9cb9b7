package io.batonkv.transport.link;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.randomBytes;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.rpc.Channel;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What every fabric must do. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class FabricContract {
  protected RegionMemory region = new RegionMemory(100L << 30);
  protected Rig rig;

  /** A fabric that brings its own memory puts that in {@link #region}. */
  protected abstract FabricListener listen(RegionMemory region) throws IOException;

  /** The node's, or null to make the handshake in the clear. */
  protected SSLContext tls() throws Exception {
    return null;
  }

  protected record Pair(Probe client, Probe node) {}

  @BeforeAll
  void start() throws Exception {
    rig = new Rig(listen(region), List.of(), tls());
    region.growTo(1);
  }

  @AfterAll
  void stop() {
    rig.close();
    region.close();
  }

  protected Pair connect() throws Exception {
    CompletableFuture<Probe> node = new CompletableFuture<>();
    rig.onAccepted(link -> node.complete(new Probe(link)));
    return new Pair(await(rig.dial(Probe::new)), await(node));
  }

  protected BlockingQueue<Echo> serveEchoes() {
    BlockingQueue<Echo> accepted = new LinkedBlockingQueue<>();
    rig.onAccepted(link -> accepted.add(new Echo(rig.nodeThread.loop(), link)));
    return accepted;
  }

  protected CompletableFuture<EchoCaller> call(int... sizes) {
    return rig.dial(link -> new EchoCaller(rig.clientThread.loop(), link, sizes));
  }

  @Test
  void messagesOfEverySizeArriveWholeBothWays() throws Exception {
    Pair pair = connect();
    for (int size : new int[] {1, 127, 128, 129, 256, 257, pair.client.link.messageBytes()}) {
      byte[] message = randomBytes(size, size);
      rig.clientThread.await(() -> pair.client.send(message));
      assertArrayEquals(message, take(pair.node.messages));
      rig.nodeThread.await(() -> pair.node.send(message));
      assertArrayEquals(message, take(pair.client.messages));
    }
  }

  @Test
  void asManyMessagesAsThereAreReceivesArriveInOrder() throws Exception {
    Pair pair = connect();
    int count = pair.client.link.receives();
    rig.clientThread.await(
        () ->
            IntStream.range(0, count)
                .forEach(i -> pair.client.send(randomBytes(1200 * i / count + 1, i))));
    for (int i = 0; i < count; i++) {
      assertArrayEquals(randomBytes(1200 * i / count + 1, i), take(pair.node.messages));
    }
  }

  @Test
  void eitherEndHearsOfTheOthersCloseAndNotOfItsOwn() throws Exception {
    Pair first = connect();
    rig.clientThread.await(first.client.link::close);
    assertInstanceOf(EOFException.class, await(first.node.closed));

    Pair second = connect();
    rig.nodeThread.await(second.node.link::close);
    assertInstanceOf(EOFException.class, await(second.client.closed));
    assertFalse(first.client.closed.isDone() || second.node.closed.isDone());
  }

  @Test
  void whatComesBeforeALinkIsStartedIsKept() throws Exception {
    CompletableFuture<Probe> accepted = new CompletableFuture<>();
    rig.onAccepted(link -> accepted.complete(new Probe(link)));
    Link held = await(rig.dial(link -> link));
    Probe node = await(accepted);
    rig.nodeThread.await(() -> node.send(randomBytes(8, 1)));
    // A round trip on the same two threads, by which time the message has come.
    Pair other = connect();
    rig.nodeThread.await(() -> other.node.send(randomBytes(8, 2)));
    take(other.client.messages);

    CompletableFuture<Probe> client = new CompletableFuture<>();
    rig.clientThread.await(() -> client.complete(new Probe(held)));
    assertArrayEquals(randomBytes(8, 1), take(await(client).messages));
  }

  @Test
  void aClosedLinkRefusesPosts() throws Exception {
    Link link = connect().client.link;
    rig.clientThread.await(
        () -> {
          link.close();
          assertNull(link.claim(1));
        });
  }

  @Test
  void framesUpToTheLimitComeBackUnchanged() throws Exception {
    serveEchoes();
    int[] sizes = {
      0, 1, 2031, 2032, 2033, 16_371, 16_372, 5, 65_520, 300_000, 7, Channel.MAX_BODY_BYTES, 9
    };
    assertEquals(sizes.length, await(await(call(sizes)).done));
  }

  @Test
  void manyLinksShareTheThreads() throws Exception {
    serveEchoes();
    int[] sizes = new SplittableRandom(1).ints(30, 0, 3000).toArray();
    for (CompletableFuture<EchoCaller> caller :
        Stream.generate(() -> call(sizes)).limit(80).toList()) {
      assertEquals(sizes.length, await(await(caller).done));
    }
  }

  @Test
  void aStalledReceiverPushesBackAndSlowsNoOtherLink() throws Exception {
    CompletableFuture<Echo> stalled = new CompletableFuture<>();
    rig.onAccepted(
        link -> {
          Echo echo = new Echo(rig.nodeThread.loop(), link);
          echo.stall(true);
          stalled.complete(echo);
        });
    int[] sizes = IntStream.generate(() -> 4000).limit(1000).toArray();
    EchoCaller held = await(call(sizes));
    Echo echo = await(stalled);

    serveEchoes();
    assertEquals(sizes.length, await(await(call(sizes)).done));
    assertTrue(held.sent() < sizes.length / 2, held.sent() + " frames were taken from the sender");
    assertFalse(held.done.isDone());

    rig.nodeThread.await(() -> echo.stall(false));
    assertEquals(sizes.length, await(held.done));
  }

  @ParameterizedTest
  @CsvSource({
    "01, shorter than its header",
    "63000000, unexpected message of kind 99",
    "00000100, more credits returned",
    "01000000ffffff7f0000000000000000, a frame of 2147483647 bytes",
    "05000000000000000000000000000000ff000000, unexpected message of kind 5"
  })
  void aMalformedMessageClosesItsLinkAlone(String hex, String cause) throws Exception {
    BlockingQueue<Echo> accepted = serveEchoes();
    Probe culprit = await(rig.dial(Probe::new));
    Echo served = take(accepted);
    EchoCaller bystander = await(call(IntStream.range(0, 200).toArray()));

    rig.clientThread.await(() -> culprit.send(HexFormat.of().parseHex(hex)));

    String reported = assertInstanceOf(ProtocolException.class, await(served.closed)).getMessage();
    assertTrue(reported.contains(cause), reported);
    assertNotNull(await(culprit.closed));
    assertEquals(200, await(bystander.done));
  }

  @Test
  void manyReconnectsLeaveNothingBehind() throws Exception {
    churn(64);
    long[] before = resources();
    churn(reconnects());
    Rig.eventually(
        "descriptors, queue pairs and heap back at " + Arrays.toString(before),
        () -> {
          long[] after = resources();
          return after[0] <= before[0]
              && after[1] <= before[1]
              && after[2] <= before[2] + (1 << 20);
        });
  }

  protected int reconnects() {
    return 1000;
  }

  /** How many the kernel knows of. */
  protected long queuePairs() throws Exception {
    return 0;
  }

  private void churn(int links) throws Exception {
    BlockingQueue<Echo> accepted = serveEchoes();
    for (int made = 0; made < links; made += 8) {
      for (CompletableFuture<EchoCaller> dialled :
          Stream.generate(() -> call(10)).limit(8).toList()) {
        EchoCaller caller = await(dialled);
        await(caller.done);
        rig.clientThread.execute(caller.channel::close);
      }
      for (int i = 0; i < 8; i++) {
        await(take(accepted).closed);
      }
    }
  }

  private long[] resources() throws Exception {
    System.gc();
    long heap = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    return new long[] {new File("/proc/self/fd").list().length, queuePairs(), heap};
  }
}
