package io.batonkv.server.engine;

import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.ShardNote;

/** A worker's store as replication sees it: shards to lead or follow, and their records. */
public final class Replica {
  private final WorkerState contents;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final Capacity capacity;
  private final Log log;

  Replica(
      WorkerState contents,
      WritePipeline pipeline,
      ServingState servingState,
      Capacity capacity,
      Log log) {
    this.contents = contents;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.capacity = capacity;
    this.log = log;
  }

  public void attach(ReplicationHooks copies) {
    pipeline.setCopies(copies);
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

  /** Begins to serve a shard, all of whose changes every copy in sync must have. */
  public void open(int shard, long epoch) {
    servingState.open(shard, epoch);
    contents.table().open(shard, epoch);
  }

  /** From its return, no request and no READ finds the shard here. Writes under way go on. */
  public void close(int shard) {
    if (servingState.isOpen(shard)) {
      servingState.close(shard);
      contents.table().close(shard);
    }
  }

  /** Closes the shard. Its writes under way stay in the log, but nothing is promised of them. */
  public void resign(int shard) {
    close(shard);
    pipeline.resign(shard);
  }

  /** Every other copy that counts has the shard's changes up to this index. */
  public void setReplicated(int shard, long index) {
    pipeline.setReplicated(shard, index);
  }

  /** The index of the shard's last change that is committed. */
  public long applied(int shard) {
    return pipeline.applied(shard);
  }

  /** Whether the table has all that was appended for the shard. */
  public boolean isSettled(int shard) {
    return pipeline.isSettled(shard);
  }

  /** Whether the log can take more just now. */
  public boolean hasRoom() {
    return !pipeline.isFull();
  }

  /** Logs, and then applies, a change that was not decided here. The limits do not bind it. */
  public void follow(Change change, long keyHash) {
    pipeline.follow(change, keyHash);
  }

  public void follow(ShardNote note) {
    pipeline.follow(note);
  }

  public void flush() {
    pipeline.flush();
  }

  /**
   * Asks for all that has been followed to be synced, and returns what to ask {@link #isDurable}.
   */
  public long sync() {
    pipeline.append();
    log.sync();
    return log.end();
  }

  public boolean isDurable(long position) {
    return log.durable() >= position;
  }

  public Capacity capacity() {
    return capacity;
  }

  /** What new values may take of the disk. */
  public long diskRoom() {
    return log.room();
  }
}
