package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;

import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.UsageSketch;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Disk;
import io.batonkv.server.persist.DataDirectory;
import io.batonkv.server.persist.DataSettings;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import java.io.Closeable;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's contents, and the directory that keeps them, if it has one. */
final class NodeStorage implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);

  private final Capacity capacity;
  private final List<WorkerState> contents;
  private final @Nullable DataDirectory directory;
  private final List<Journal> journals = new ArrayList<>();

  private final Executor background = passingThreads();
  private boolean synced;

  /** The disk is that of the data directory, and is locked. */
  NodeStorage(
      NodeSettings settings, Region region, @Nullable Disk disk, @Nullable UsageSketch usage)
      throws IOException {
    capacity = new Capacity(settings.maxData(), usage);
    warnIfPastMemory(settings.maxData());
    region.growOn(background);
    if (disk == null) {
      directory = null;
      contents =
          IntStream.range(0, settings.workers())
              .mapToObj(i -> new WorkerState(new Table(region, i)))
              .toList();
      return;
    }
    directory =
        DataDirectory.open(
            disk,
            new DataSettings(
                region,
                capacity,
                settings.journal(),
                new SecureRandom().nextLong(),
                System.currentTimeMillis(),
                background));
    contents = directory.contents();
  }

  Capacity capacity() {
    return capacity;
  }

  /** By worker. */
  List<WorkerState> contents() {
    return contents;
  }

  List<Journal> journals() {
    return journals;
  }

  Duration previousLease() {
    return directory == null ? Duration.ZERO : directory.previousLease();
  }

  void beginServing(Duration lease) throws IOException {
    if (directory != null) {
      directory.beginServing(lease);
    }
    // Chronicle takes a second of CPU to load, which a node that has just started needs for
    // clients.
    contents.get(0).table().prepareOn(CompletableFuture.delayedExecutor(1, MINUTES, background));
  }

  /** Opens the next worker's journal, unless the node keeps nothing. */
  @Nullable Journal nextJournal(Journal.Owner owner) throws IOException {
    if (directory == null) {
      return null;
    }
    Journal journal = directory.journal(owner);
    journals.add(journal);
    return journal;
  }

  /** See {@link DataDirectory#stop}. */
  void stop(List<Store> stores) throws IOException {
    if (directory != null) {
      directory.stop(!stores.isEmpty());
    }
    synced = !stores.isEmpty();
  }

  /** Whether it has stopped in good order, with no write left that the system could drop. */
  boolean isSynced() {
    return synced;
  }

  @Override
  public void close() {
    contents.forEach(WorkerState::close);
  }

  /** Its threads end by themselves once there is no more work for them. */
  private static Executor passingThreads() {
    return new ThreadPoolExecutor(
        0,
        Integer.MAX_VALUE,
        20,
        MILLISECONDS,
        new SynchronousQueue<>(),
        task -> new Thread(task, "baton-data"));
  }

  private static void warnIfPastMemory(long maxData) {
    if (ManagementFactory.getOperatingSystemMXBean()
            instanceof com.sun.management.OperatingSystemMXBean system
        && maxData > system.getTotalMemorySize()) {
      LOG.warn(
          "the data is held in memory, and --max-data is more than the {} MiB that there is",
          system.getTotalMemorySize() >> 20);
    }
  }
}
