package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * For {@code scripts/benchmark queue-pairs}: connects to the node at HOST:PORT and disconnects,
 * COUNT times.
 */
public final class Churn {
  private static final int AT_ONCE = 16;

  private Churn() {}

  public static void main(String[] arguments) throws Exception {
    int count = Integer.parseInt(arguments[1]);
    try (LoopThread thread = new LoopThread("churn");
        Dialer dialer =
            new Dialer(
                thread,
                new DialSettings("rdma", Credentials.NONE, Duration.ofMinutes(1), 4 * AT_ONCE))) {
      String[] address = arguments[0].split(":", -1);
      Connector node =
          dialer.to(List.of(new InetSocketAddress(address[0], Integer.parseInt(address[1]))));
      int warming = count / 50;
      cycle(thread, node, warming);
      String before = stock();
      long beganNs = System.nanoTime();
      cycle(thread, node, count - warming);
      long seconds = NANOSECONDS.toSeconds(System.nanoTime() - beganNs);
      System.out.printf(
          "The client had %s after %d connections, and %s after the rest, which took %d s.%n",
          before, warming, stock(), seconds);
    }
  }

  private static void cycle(LoopThread thread, Connector node, int count) throws Exception {
    ArrayDeque<CompletableFuture<Void>> running = new ArrayDeque<>();
    for (int i = 0; i < count; i++) {
      if (running.size() == AT_ONCE) {
        running.remove().get();
      }
      running.add(
          AsyncSteps.on(thread, () -> node.connect().thenAccept(made -> made.link().close())));
    }
    for (CompletableFuture<Void> last : running) {
      last.get();
    }
  }

  private static String stock() throws Exception {
    // The last links are destroyed on another thread.
    Thread.sleep(2000);
    System.gc();
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      return "%d descriptors and %,d bytes of heap"
          .formatted(
              descriptors.count(),
              ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    }
  }
}
