package io.batonkv.server.ops;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.engine.OpenTransactions;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.persist.DataDirectory;
import io.batonkv.server.persist.DirectoryLock;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.server.time.SavedTime;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Copies all that still verifies in a data directory to a backup. It holds the data in memory. */
public final class Salvage {
  /**
   * What was saved, and what could not be.
   *
   * @param totals of the backup, and the expired entries that it leaves out
   * @param member the directory is that of a cluster's member
   * @param shards how many shards have an entry in the backup
   * @param partialShards how many the member was in the middle of copying or dropping
   */
  public record Outcome(
      BackupTotals totals, List<Flaw> flaws, boolean member, int shards, int partialShards) {}

  /** Takes the entries, once all the files have been read. */
  interface Output {
    void write(EntrySource entries) throws IOException;
  }

  private final WorkerState worker;
  private final ExpiryClock clock;
  private final BitSet shards = new BitSet();
  private long entries;
  private long bytes;
  private long expired;

  private Salvage(WorkerState worker, ExpiryClock clock) {
    this.worker = worker;
    this.clock = clock;
  }

  /** Refuses a directory that is in use, or has a format that this Baton cannot read. */
  public static Outcome run(Path directory, Path file, long nowMs) throws IOException {
    if (!Files.isDirectory(directory)) {
      throw new IOException(directory + " is not a directory");
    }
    Path target = Files.exists(file) ? file : requireNonNull(file.toAbsolutePath().getParent());
    if (target.toRealPath().startsWith(directory.toRealPath())) {
      throw new IOException(
          file
              + " is inside "
              + directory
              + ", which salvage does not change; name a file elsewhere");
    }
    try (DirectoryLock lock = DirectoryLock.acquireToRead(directory)) {
      return run(lock.disk(), entries -> Backup.save(entries, file), nowMs);
    }
  }

  static Outcome run(Disk disk, Output output, long nowMs) throws IOException {
    List<Flaw> flaws = new ArrayList<>();
    Inventory inventory = Inventory.take(disk, flaws::add);
    try (RegionMemory memory = new NativePages().privateRegion(RegionMemory.MAX_BYTES);
        WorkerState worker =
            new WorkerState(new Table(new Region(memory, Region.Shape.DEFAULT, 1, 0), 0))) {
      for (int journal : inventory.durable().keySet()) {
        new JournalSalvage(disk, inventory, journal, worker, flaws::add).run();
      }
      commitDecided(worker);
      Salvage salvage =
          new Salvage(worker, new ClusterClock(() -> 0, () -> nowMs, SavedTime.read(disk)));
      output.write(salvage::copyEntries);
      return new Outcome(
          new BackupTotals(salvage.entries, salvage.bytes, salvage.expired),
          flaws,
          !Collections.disjoint(disk.names(), List.of(DataDirectory.MEMBER_FILE, "raft")),
          salvage.shards.cardinality(),
          (int)
              IntStream.range(0, Shards.COUNT)
                  .filter(shard -> worker.log(shard).isPartial())
                  .count());
    }
  }

  /** Does what a start would do with the intents whose transactions have committed. */
  private static void commitDecided(WorkerState worker) {
    OpenTransactions open = worker.transactions();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      for (TransactionRecord intent : open.intents(shard)) {
        if (open.decision(intent.home(), intent.transaction()) != null) {
          intent.forEachKey(
              (keyHash, kind, item) -> {
                // If only the record that ended the intent is damaged, the key may have been
                // written since.
                if (!worker.table().find(keyHash, item)
                    || worker.table().version() < item.version()) {
                  worker.apply(keyHash, kind, item);
                }
              });
        }
      }
    }
  }

  private void copyEntries(EntrySink sink) throws IOException {
    Table table = worker.table();
    TableWalk walk = table.walk();
    for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
      if (step != TableWalk.Step.ENTRY) {
        continue;
      }
      if (table.expiresAtMs() != 0 && table.expiresAtMs() <= clock.nowMs()) {
        expired++;
        continue;
      }
      ByteBuffer value = ByteBuffer.allocate(table.valueLength());
      table.copyValue(value, 0);
      shards.set(Shards.of(walk.keyHash()));
      entries++;
      Item key = walk.key();
      bytes += key.keyLength() + value.limit();
      sink.accept(
          EntrySink.Kind.ENTRY,
          key.keyBuffer().slice(key.keyOffset(), key.keyLength()),
          value,
          table.version(),
          clock.toWallMs(table.expiresAtMs()));
    }
  }
}
