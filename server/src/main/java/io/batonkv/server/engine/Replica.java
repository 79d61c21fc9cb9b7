package io.batonkv.server.engine;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogArchive;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.stats.NodeStats;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** A worker's store as replication sees it: shards to lead or follow, and their records. */
public final class Replica {
  private final WorkerState contents;
  private final WritePipeline pipeline;
  private final Coordinator coordinator;
  private final Watches watches;
  private final @Nullable Evictor evictor;
  private final ServingState servingState;
  private final Capacity capacity;
  private final Log log;
  private volatile @Nullable LogArchive archive;

  Replica(
      WorkerState contents,
      WritePipeline pipeline,
      Coordinator coordinator,
      Watches watches,
      @Nullable Evictor evictor,
      ServingState servingState,
      Capacity capacity,
      Log log) {
    this.contents = contents;
    this.pipeline = pipeline;
    this.coordinator = coordinator;
    this.watches = watches;
    this.evictor = evictor;
    this.servingState = servingState;
    this.capacity = capacity;
    this.log = log;
  }

  public void attach(ReplicationHooks copies) {
    pipeline.setCopies(copies);
  }

  /** From any thread, before the worker replicates. */
  public void setArchive(LogArchive archive) {
    this.archive = archive;
  }

  /** Null if the node keeps nothing on disk. */
  public @Nullable LogArchive archive() {
    return archive;
  }

  /** To read. A shard's position in it counts records that are yet to be flushed. */
  public WorkerState contents() {
    return contents;
  }

  public ServingState servingState() {
    return servingState;
  }

  /** Whether it is open in this epoch. */
  public boolean isOpen(int shard, long epoch) {
    return servingState.isOpen(shard) && servingState.epoch(shard) == epoch;
  }

  /** Begins to serve a shard, all of whose records must be committed. */
  public void open(int shard, long epoch) {
    coordinator.lead(shard);
    servingState.open(shard, epoch);
    contents.table().open(shard, epoch);
  }

  /** From its return, no request and no READ finds the shard here. Writes under way go on. */
  public void close(int shard) {
    if (servingState.isOpen(shard)) {
      servingState.close(shard);
      contents.table().close(shard);
      watches.onShardClosed();
    }
  }

  /** Closes the shard. Its writes under way stay in the log, but nothing is promised of them. */
  public void resign(int shard) {
    close(shard);
    pipeline.resign(shard);
    coordinator.participant().resign(shard);
  }

  /** Answers another node's message for one of this worker's shards, now or later. */
  public void receive(ShardMessage message, Answer answer) {
    coordinator.receive(message, answer);
    pipeline.appendIfDue();
  }

  /** Enough of the other copies have the shard's records up to this index. */
  public void setReplicated(int shard, long index) {
    pipeline.setReplicated(shard, index);
  }

  public ShardLog log(int shard) {
    return contents.log(shard);
  }

  /** Visits the shard's records that are logged and not applied, each with its key's hash. */
  public void forEachInTail(int shard, ObjLongConsumer<LogRecord> action) {
    pipeline.forEachInTail(shard, action);
  }

  /** No less than the tails and fences of all shards would take in a snapshot. */
  public long tailBytes() {
    return pipeline.tailBytes();
  }

  /** Logs how far each shard is committed. Returns false if the disk refuses. */
  public boolean logCommits() {
    return pipeline.logCommits();
  }

  /** Whether the table has all that was appended for the shard. */
  public boolean isSettled(int shard) {
    return pipeline.isSettled(shard);
  }

  /** Whether the log can take more just now. */
  public boolean hasRoom() {
    return !pipeline.isFull();
  }

  /**
   * Logs a change that was not decided here, and applies it once it is committed. The limits do not
   * bind it.
   */
  public void follow(KeyChange change, long keyHash) {
    pipeline.intake.follow(change, keyHash);
  }

  public void follow(TransactionRecord record) {
    pipeline.intake.follow(record);
  }

  public void follow(HistoryRecord record) {
    pipeline.intake.follow(record);
  }

  public void follow(ShardNote note) {
    pipeline.intake.follow(note);
  }

  public void flush() {
    pipeline.flush();
  }

  /** The position after all that has been flushed. */
  public long logEnd() {
    return log.end();
  }

  /** Asks for all that has been flushed to be synced, whatever {@code --fsync} says. */
  public void sync() {
    log.sync();
  }

  /** Whether the log is as safe up to there as {@code --fsync} asks. */
  public boolean isLogged(long position) {
    return log.committed() >= position;
  }

  public boolean isDurable(long position) {
    return log.durable() >= position;
  }

  public NodeStats stats() {
    return pipeline.meter.stats();
  }

  public Capacity capacity() {
    return capacity;
  }

  /** Says which nodes hold which shards, and which of them this one is. */
  public void placeCopies(ClusterMap map, long self) {
    if (evictor != null) {
      evictor.applyMap(map, self);
    }
  }

  /** Takes a backup's word of its {@link Capacity#entryBytes} and {@link Capacity#targetBytes}. */
  public void onRoomOf(long node, long entryBytes, long targetBytes) {
    if (evictor != null) {
      evictor.onReport(node, entryBytes, targetBytes);
    }
  }

  /** What new values may take of the disk. */
  public long diskRoom() {
    return log.room();
  }
}
