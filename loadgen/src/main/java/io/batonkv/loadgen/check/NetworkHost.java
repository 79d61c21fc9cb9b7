package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * A place on the network. Linux gives each thread a network namespace, which the threads and
 * processes that it starts inherit, so a host is a thread and one JVM can have clients on several.
 */
public final class NetworkHost {
  /** Makes the kernel kill a process, even a stopped one, when the thread that started it ends. */
  private static final List<String> DIE_WITH_PARENT = List.of("setpriv", "--pdeathsig", "KILL");

  private final String name;
  private final String address;
  private final ExecutorService thread;

  NetworkHost(String name, String address) {
    this.name = name;
    this.address = address;
    thread = Executors.newSingleThreadExecutor(task -> Threads.daemon("baton-host-" + name, task));
  }

  public String address() {
    return address;
  }

  /** The sockets and threads that the work makes are on this host. */
  public <T> T call(Callable<T> work) throws IOException, InterruptedException {
    try {
      return thread.submit(work).get();
    } catch (ExecutionException e) {
      throw new IOException(name + ": " + requireNonNullElse(e.getCause(), e).getMessage(), e);
    }
  }

  /** Where there is {@code setpriv}, the process cannot outlive this one. */
  public Process start(ProcessBuilder process) throws IOException, InterruptedException {
    if (Shell.succeeds(String.join(" ", DIE_WITH_PARENT) + " true")) {
      List<String> command = new ArrayList<>(DIE_WITH_PARENT);
      command.addAll(process.command());
      process.command(command);
    }
    return call(process::start);
  }

  void close() {
    thread.shutdown();
  }

  @Override
  public String toString() {
    return name;
  }
}
