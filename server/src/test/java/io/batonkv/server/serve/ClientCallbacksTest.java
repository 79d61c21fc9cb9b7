package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Whatever an application does in a future's callback, the client goes on. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClientCallbacksTest {
  private static final byte[] KEY = {1};
  private static Node node;

  private final BatonClient client =
      BatonClient.builder().nodes("127.0.0.1:" + node.port()).timeout(Rig.PATIENCE).connect();
  private final CountDownLatch testEnded = new CountDownLatch(1);

  @BeforeAll
  static void start() throws IOException {
    node = Node.start(NodeSettings.builder().port(0).fabrics(List.of("tcp")).workers(1).build());
    try (BatonClient writer = BatonClient.connect("127.0.0.1:" + node.port())) {
      writer.put(KEY, KEY);
    }
  }

  @AfterAll
  static void stop() throws IOException {
    node.close();
  }

  @AfterEach
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void closeClient() {
    testEnded.countDown();
    client.close();
  }

  @Test
  void aCallbackMayJoinAFutureAndMakeBlockingCalls() throws Exception {
    assertArrayEquals(KEY, Rig.await(inCallback(() -> client.async().get(KEY).join())));
    assertArrayEquals(KEY, Rig.await(inCallback(() -> client.get(KEY))));
    assertArrayEquals(KEY, Rig.await(inCallback(() -> client.multiGet(List.of(KEY)).get(0))));
    Rig.await(client.async().scan(KEY, entry -> client.async().put(KEY, entry.value()).join()));
  }

  @Test
  void thousandsOfCallbacksMayEachJoinAnotherFuture() throws Exception {
    List<Future<byte[]>> all = new ArrayList<>();
    for (int i = 0; i < 3000; i++) {
      all.add(client.async().get(KEY).thenApply(key -> client.async().get(key).join()));
    }
    for (Future<byte[]> each : all) {
      assertArrayEquals(KEY, Rig.await(each));
    }
  }

  @Test
  void callbacksThatNeverReturnHoldUpNeitherCallsNorFuturesNorTheClose() throws Exception {
    CountDownLatch blocked = new CountDownLatch(201);
    List<Future<?>> stuck = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      stuck.add(
          inCallback(
              () -> {
                blocked.countDown();
                testEnded.await();
                return true;
              }));
    }
    Pipe pipe = Pipe.open();
    try (Pipe.SourceChannel silent = pipe.source()) {
      // A thread that blocks in the kernel looks runnable.
      stuck.add(
          inCallback(
              () -> {
                blocked.countDown();
                return silent.read(ByteBuffer.allocate(1));
              }));
      blocked.await();

      assertArrayEquals(KEY, client.get(KEY));
      assertArrayEquals(KEY, Rig.await(client.async().get(KEY)));
      Future<?> inFlight = client.async().multiGet(List.of(KEY, KEY));
      client.close();
      Rig.eventually("the end of a future in flight", inFlight::isDone);
      assertEquals(0, stuck.stream().filter(Future::isDone).count());
    } finally {
      pipe.sink().close();
    }
  }

  @Test
  void aCallbackThatThrowsOrInterruptsHarmsNoOther() throws Exception {
    Future<?> thrown =
        inCallback(
            () -> {
              Thread.currentThread().interrupt();
              throw new StackOverflowError();
            });
    assertInstanceOf(
        StackOverflowError.class,
        assertThrows(ExecutionException.class, () -> Rig.await(thrown)).getCause());
    assertFalse(Rig.await(inCallback(Thread::interrupted)));
  }

  @Test
  void aCallbackMayCloseTheClient() throws Exception {
    Future<?> afterClose =
        inCallback(
            () -> {
              client.close();
              return client.get(KEY);
            });
    assertInstanceOf(
        UnavailableException.class,
        assertThrows(ExecutionException.class, () -> Rig.await(afterClose)).getCause());
  }

  /** Runs the work on the thread that completes one of the client's futures. */
  private <T> Future<T> inCallback(Callable<T> work) {
    Thread caller = Thread.currentThread();
    while (true) {
      // A callback that is added after its future is done runs at once, on the caller's thread.
      boolean[] late = {false};
      Future<T> result =
          client
              .async()
              .get(KEY)
              .thenApply(
                  value -> {
                    if (Thread.currentThread().equals(caller)) {
                      late[0] = true;
                      return null;
                    }
                    try {
                      return work.call();
                    } catch (Exception e) {
                      throw new CompletionException(e);
                    }
                  });
      if (!late[0]) {
        return result;
      }
    }
  }
}
