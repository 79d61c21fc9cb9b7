package io.batonkv.server.lean;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.tools.attach.VirtualMachine;
import io.batonkv.server.cli.ChildProcess;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.MBeanServerConnection;
import javax.management.ObjectName;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** A node in a process of its own, with its memory and metrics read through JMX. */
final class WatchedNode implements AutoCloseable {
  final String address;

  private final ChildProcess process;
  private final JMXConnector jmx;

  /** With no log. */
  WatchedNode(Path launcher, Path scratch, String heap, String flags) throws Exception {
    this(inMemory(launcher, heap, flags), scratch);
  }

  @SuppressWarnings("BanJNDI") // The address is that of its own child, on this host.
  WatchedNode(ProcessBuilder builder, Path scratch) throws Exception {
    process = new ChildProcess(builder, scratch);
    Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
    process.awaitOutput("baton ready on");
    address = process.out().replaceAll("(?s).* on (\\S+) .*", "$1");
    VirtualMachine machine = VirtualMachine.attach(Long.toString(process.pid()));
    jmx = JMXConnectorFactory.connect(new JMXServiceURL(machine.startLocalManagementAgent()));
    machine.detach();
  }

  private static ProcessBuilder inMemory(Path launcher, String heap, String flags) {
    List<String> command = new ArrayList<>(List.of(launcher.toString(), "server", "--port", "0"));
    command.addAll(List.of(flags.split(" ", -1)));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("BATON_JAVA_OPTS", "-Xmx" + heap);
    builder.environment().put("BATON_IN_MEMORY", "true");
    return builder;
  }

  int port() {
    return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
  }

  int respPort() throws IOException {
    return Integer.parseInt(log().replaceAll("(?s).*Redis protocol is on port (\\d+).*", "$1"));
  }

  String log() throws IOException {
    return process.err();
  }

  /** After a full collection. */
  long heapBytes() throws IOException {
    MemoryMXBean memory = bean(ManagementFactory.MEMORY_MXBEAN_NAME, MemoryMXBean.class);
    memory.gc();
    memory.gc();
    long bytes = 0;
    for (MemoryPoolMXBean pool :
        ManagementFactory.getPlatformMXBeans(server(), MemoryPoolMXBean.class)) {
      bytes += pool.getType() == MemoryType.HEAP ? pool.getCollectionUsage().getUsed() : 0;
    }
    return bytes;
  }

  long directBytes() throws IOException {
    return bean("java.nio:type=BufferPool,name=direct", BufferPoolMXBean.class).getMemoryUsed();
  }

  /** By all its threads, since it started. */
  long allocatedBytes() throws IOException {
    com.sun.management.ThreadMXBean threads =
        bean(ManagementFactory.THREAD_MXBEAN_NAME, com.sun.management.ThreadMXBean.class);
    return LongStream.of(threads.getThreadAllocatedBytes(threads.getAllThreadIds())).sum();
  }

  long descriptors() throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/" + process.pid() + "/fd"))) {
      return open.count();
    }
  }

  Duration cpu() {
    return ProcessHandle.of(process.pid()).orElseThrow().info().totalCpuDuration().orElseThrow();
  }

  long gauge(String name) throws IOException, JMException {
    return (Long)
        server().getAttribute(new ObjectName("io.batonkv:type=gauges,name=" + name), "Value");
  }

  long warnings() throws IOException {
    return process.err().lines().filter(line -> line.matches(".*(WARN|ERROR).*")).count();
  }

  @Override
  public void close() throws IOException {
    try {
      jmx.close();
    } finally {
      stop();
    }
  }

  /** For a member with no shared memory, which would otherwise wait to hand its shards over. */
  void kill() {
    process.close();
  }

  /** Cleanly, so that it removes its shared memory. */
  private void stop() {
    ProcessHandle.of(process.pid())
        .ifPresent(
            node -> {
              process.terminate();
              node.onExit().completeOnTimeout(node, 30, SECONDS).join();
            });
    process.close();
  }

  private MBeanServerConnection server() throws IOException {
    return jmx.getMBeanServerConnection();
  }

  private <T> T bean(String name, Class<T> type) throws IOException {
    return ManagementFactory.newPlatformMXBeanProxy(server(), name, type);
  }
}
