package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import java.io.File;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** The applications of {@link ClientFootprintTest}. Each prints what it found. */
public final class ClientApplication {
  private static final byte[] KEY = {1};
  private static final int VALUE_BYTES = 140_000;

  /** The JDK keeps a little for each live thread that has used a socket. */
  private static final int DIRECT_SLACK_BYTES = 4096;

  private static final Executor OWN_THREAD =
      task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
      };

  private ClientApplication() {}

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "close" -> System.out.println("left behind: " + leftBehind(args[1]));
      case "park" -> System.out.println(heldByParkedThreads(args[1]) >> 20);
      case "virtual" -> putBesideAVirtualThread(args[1]);
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  /** Uses a client in every way, and closes it under readers that must not crash. */
  public static void useAndClose(String node, String fabric) {
    BatonClient client = connect(node, fabric);
    client.put(KEY, new byte[VALUE_BYTES]);
    client.async().get(KEY).join();
    List<CompletableFuture<Void>> readers =
        Stream.generate(() -> CompletableFuture.runAsync(() -> readUntilClosed(client), OWN_THREAD))
            .limit(3)
            .toList();
    for (int i = 0; i < 20; i++) {
      client.get(KEY);
    }
    client.close();
    readers.forEach(CompletableFuture::join);
  }

  private static void readUntilClosed(BatonClient client) {
    try {
      while (client.get(KEY).length == VALUE_BYTES) {}
      throw new AssertionError("a wrong value");
    } catch (UnavailableException closed) {
      // This is the end that the reader waits for.
    }
  }

  private static List<String> leftBehind(String node) throws Exception {
    List<String> left = new ArrayList<>();
    WeakReference<ClassLoader> loader = useInOwnLoader(node, left);
    for (int i = 0; i < 20 && !loader.refersTo(null); i++) {
      System.gc();
      Thread.sleep(50);
    }
    if (!loader.refersTo(null)) {
      left.add("the class loader");
    }
    return left;
  }

  /** As an application server does, on a thread that lives on. */
  private static WeakReference<ClassLoader> useInOwnLoader(String node, List<String> left)
      throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    try (URLClassLoader loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Method use =
          loader
              .loadClass(ClientApplication.class.getName())
              .getMethod("useAndClose", String.class, String.class);
      // The first use opens jars, and descriptors that the JDK keeps for itself.
      use.invoke(null, node, "auto");
      long direct = directBytes();
      long descriptors = descriptors();
      for (int i = 0; i < 5; i++) {
        use.invoke(null, node, "tcp");
        use.invoke(null, node, "shm");
      }
      if (directBytes() > direct + DIRECT_SLACK_BYTES) {
        left.add(directBytes() - direct + " bytes of direct memory");
      }
      Thread.getAllStackTraces().keySet().stream()
          .map(Thread::getName)
          .filter(name -> name.startsWith("baton"))
          .forEach(left::add);
      Files.readAllLines(Path.of("/proc/self/maps")).stream()
          .filter(line -> line.contains("/dev/shm/") || line.contains("/memfd:"))
          .forEach(left::add);
      if (descriptors() > descriptors) {
        left.add(descriptors() - descriptors + " descriptors");
      }
      return new WeakReference<>(loader);
    }
  }

  private static long heldByParkedThreads(String node) throws Exception {
    try (BatonClient client = connect(node, "shm")) {
      client.put(KEY, new byte[VALUE_BYTES]);
      client.get(KEY);
      long before = liveBytes();
      CountDownLatch never = new CountDownLatch(1);
      for (int i = 0; i < 400; i++) {
        CompletableFuture<Integer> read = new CompletableFuture<>();
        OWN_THREAD.execute(
            () -> {
              read.complete(client.get(KEY).length);
              try {
                never.await();
              } catch (InterruptedException e) {
                throw new AssertionError(e);
              }
            });
        read.join();
      }
      return liveBytes() - before;
    }
  }

  /**
   * One virtual thread makes lone calls, and another keeps the only carrier whenever the first has
   * given it up, until a platform thread's put has ended.
   */
  private static void putBesideAVirtualThread(String node) throws Exception {
    Executor virtual =
        (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (BatonClient client = connect(node, "tcp")) {
      AtomicLong puts = new AtomicLong();
      AtomicBoolean calling = new AtomicBoolean(true);
      Future<?> caller =
          CompletableFuture.runAsync(
              () -> {
                while (calling.get()) {
                  client.put(KEY, KEY);
                  puts.incrementAndGet();
                }
              },
              virtual);
      for (int round = 0; round < 20; round++) {
        for (long enough = puts.get() + 50; puts.get() < enough; ) {
          Thread.sleep(1);
        }
        CountDownLatch hogging = new CountDownLatch(1);
        AtomicBoolean wanted = new AtomicBoolean(true);
        virtual.execute(
            () -> {
              hogging.countDown();
              while (wanted.get()) {
                Thread.onSpinWait();
              }
            });
        hogging.await();
        try {
          CompletableFuture.runAsync(() -> client.put(KEY, KEY), OWN_THREAD).get(20, SECONDS);
        } finally {
          wanted.set(false);
        }
      }
      calling.set(false);
      caller.get();
      System.out.println("every put ended");
    }
  }

  private static BatonClient connect(String node, String fabric) {
    return BatonClient.builder()
        .nodes(node)
        .fabric(fabric)
        .timeout(Duration.ofMinutes(1))
        .connect();
  }

  private static long liveBytes() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  static long directBytes() {
    return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
        .filter(pool -> pool.getName().equals("direct"))
        .mapToLong(BufferPoolMXBean::getMemoryUsed)
        .sum();
  }

  /** The least of several counts, since the JVM's compilers open files for a moment. */
  private static long descriptors() throws IOException {
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 20; i++) {
      try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
        least = Math.min(least, open.count());
      }
      LockSupport.parkNanos(2_000_000);
    }
    return least;
  }
}
