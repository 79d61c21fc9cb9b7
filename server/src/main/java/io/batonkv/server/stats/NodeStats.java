package io.batonkv.server.stats;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Operation;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Where a node's workers leave their measurements, for its metrics and commands. Thread-safe. */
public final class NodeStats {
  /** As the time from which a request is slow: none is. */
  public static final long NO_SLOW_LOG = Long.MAX_VALUE;

  final long slowNs;

  private final Map<Operation, TimeHistogram> latencies = new EnumMap<>(Operation.class);
  private final List<SlowLog> slowLogs = new CopyOnWriteArrayList<>();
  private final Set<ClientUsage> clients = ConcurrentHashMap.newKeySet();

  // The lock guards these.
  private final Map<String, BackupLag> backups = new HashMap<>();
  private Consumer<BackupLag> onBackupAdded = backup -> {};
  private Consumer<BackupLag> onBackupRemoved = backup -> {};

  public NodeStats(long slowNs) {
    this.slowNs = slowNs;
    for (Operation operation : Operation.values()) {
      latencies.put(operation, new TimeHistogram());
    }
  }

  public TimeHistogram latency(Operation operation) {
    return requireNonNull(latencies.get(operation));
  }

  /** One for each worker. */
  public List<SlowLog> slowLogs() {
    return slowLogs;
  }

  /** Each link adds itself, and removes itself at its end. */
  public Set<ClientUsage> clients() {
    return clients;
  }

  /** For a replication stream to this address, which must {@link #release} it at its end. */
  public synchronized BackupLag acquire(String address) {
    BackupLag backup = backups.computeIfAbsent(address, BackupLag::new);
    if (backup.streams++ == 0) {
      onBackupAdded.accept(backup);
    }
    return backup;
  }

  public synchronized void release(BackupLag backup) {
    if (--backup.streams == 0) {
      backups.remove(backup.address());
      onBackupRemoved.accept(backup);
    }
  }

  /** Tells of each backup that there is, and from then on of each that comes or goes. */
  public synchronized void watchBackups(Consumer<BackupLag> added, Consumer<BackupLag> removed) {
    onBackupAdded = added;
    onBackupRemoved = removed;
    backups.values().forEach(added);
  }
}
