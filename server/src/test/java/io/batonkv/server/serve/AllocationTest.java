package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.management.ThreadMXBean;
import io.batonkv.client.BatonClient;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker in steady state, with a log and a region, leaves the garbage collector nothing. */
@Timeout(60)
class AllocationTest {
  private static final int MAX_TRIES = 200;
  private static final List<byte[]> KEYS =
      IntStream.range(0, 2000).mapToObj(i -> ("key" + i).getBytes(US_ASCII)).toList();
  private static final List<byte[]> VALUES = Collections.nCopies(KEYS.size(), new byte[64]);

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void aWorkerAllocatesNothingForGetsAndPuts(String fabric) throws IOException {
    Set<Thread> others = Thread.getAllStackTraces().keySet();
    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .dataDir(directory)
            .workers(1)
            .maxData(8 << 20)
            .regionSize(4 << 20)
            .build();
    try (Node node = Node.start(settings);
        BatonClient client =
            BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric(fabric).connect()) {
      Thread worker =
          Thread.getAllStackTraces().keySet().stream()
              .filter(
                  thread -> thread.getName().equals("baton-worker-0") && !others.contains(thread))
              .findAny()
              .orElseThrow();
      assertEquals(0, leastAllocated(worker, () -> client.multiPut(KEYS, VALUES)), "by PUTs");
      assertEquals(0, leastAllocated(worker, () -> client.multiGet(KEYS)), "by GETs");
    }
  }

  /** Pools grow at first, and later whenever a batch is the largest yet. */
  private static long leastAllocated(Thread thread, Runnable work) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    for (int i = 0; i < MAX_TRIES && least > 0; i++) {
      long before = threads.getThreadAllocatedBytes(thread.getId());
      work.run();
      least = Math.min(least, threads.getThreadAllocatedBytes(thread.getId()) - before);
    }
    return least;
  }
}
