package io.batonkv.server.raft;

import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.LifeCycle;
import org.jspecify.annotations.Nullable;

/** The state machine that Ratis drives: the value and the voters, as of the last applied entry. */
final class RegisterMachine extends BaseStateMachine {
  private final RatisFiles files;
  private final RaftSnapshots snapshots;
  private final Consumer<Throwable> onFailure;
  private final IndexWaiters applied = new IndexWaiters();

  private volatile @Nullable Value value;
  private volatile Set<Long> voters = Set.of();
  private long votersIndex = RaftLog.INVALID_LOG_INDEX;
  private long lastWrittenVotersIndex = RaftLog.INVALID_LOG_INDEX;
  private volatile boolean installing;
  private volatile @Nullable Thread logWriter;

  RegisterMachine(RatisFiles files, Consumer<Throwable> onFailure) throws IOException {
    this.files = files;
    this.onFailure = onFailure;
    snapshots = new RaftSnapshots(files.snapshots());
    loadSnapshot();
    files.recoverLog(appliedIndex());
    LogEntryProto stored = files.voters();
    if (stored != null) {
      notifyConfigurationChanged(
          stored.getTerm(), stored.getIndex(), stored.getConfigurationEntry());
    }
  }

  @Nullable Value value() {
    return value;
  }

  Set<Long> voters() {
    return voters;
  }

  long appliedIndex() {
    return getLastAppliedTermIndex().getIndex();
  }

  boolean isInstalling() {
    return installing;
  }

  CompletableFuture<Void> whenApplied(long index) {
    return applied.when(index);
  }

  /** Replies with nothing if the command took effect, and otherwise with the value that stays. */
  @Override
  public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
    LogEntryProto entry = transaction.getLogEntry();
    RaftCommand command;
    try {
      command =
          RaftCommand.decode(entry.getStateMachineLogEntry().getLogData().asReadOnlyByteBuffer());
    } catch (IOException e) {
      throw fatal(e);
    }
    Value current = value;
    Message reply = Message.EMPTY;
    if (command.takesEffect(current, entry.getTerm())) {
      value = command.next();
    } else if (current != null) {
      reply = Message.valueOf(ByteString.copyFrom(current.encode()));
    }
    notifyTermIndexUpdated(entry.getTerm(), entry.getIndex());
    return CompletableFuture.completedFuture(reply);
  }

  @Override
  public void notifyTermIndexUpdated(long term, long index) {
    super.notifyTermIndexUpdated(term, index);
    applied.reach(index);
  }

  @Override
  public synchronized void notifyConfigurationChanged(
      long term, long index, RaftConfigurationProto configuration) {
    lastWrittenVotersIndex = index;
    // After a restart the log replays configurations older than the stored one.
    if (index > votersIndex) {
      votersIndex = index;
      voters = RaftIds.nodes(configuration);
    }
  }

  /** Ratis calls this before each sync of the log, and waits for it. */
  @Override
  public CompletableFuture<Void> flush(long index) {
    logWriter = Thread.currentThread();
    try {
      files.checkSegmentInPlace();
      files.syncLogNames();
      return CompletableFuture.completedFuture(null);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(fatal(e));
    }
  }

  @Override
  public void notifyLogFailed(Throwable cause, LogEntryProto entry) {
    onFailure.accept(cause);
  }

  @Override
  public StateMachineStorage getStateMachineStorage() {
    return snapshots;
  }

  @Override
  public synchronized long takeSnapshot() {
    Value current = value;
    if (installing || current == null) {
      return RaftLog.INVALID_LOG_INDEX;
    }
    try {
      // The purge that follows may leave the file of voters as their only record.
      LogEntryProto stored = files.voters();
      if (stored == null || stored.getIndex() < lastWrittenVotersIndex) {
        return RaftLog.INVALID_LOG_INDEX;
      }
      files.syncLogNames();
      TermIndex at = getLastAppliedTermIndex();
      snapshots.save(at, current);
      return at.getIndex();
    } catch (IOException e) {
      throw fatal(e);
    }
  }

  /** Ratis has received a snapshot, and is about to put it in the place of this node's own. */
  @Override
  public synchronized void pause() {
    try {
      files.syncIncomingSnapshot();
    } catch (IOException e) {
      throw fatal(e);
    }
    installing = true;
  }

  @Override
  public synchronized void reinitialize() {
    try {
      files.syncInstalledSnapshot();
      loadSnapshot();
    } catch (IOException e) {
      throw fatal(e);
    }
    installing = false;
  }

  @Override
  public LifeCycle.State getLifeCycleState() {
    return installing ? LifeCycle.State.PAUSED : LifeCycle.State.RUNNING;
  }

  /**
   * Ratis closes the log next, and would wait up to a second for its idle writer to look up. A
   * write that this cuts short has not been acknowledged.
   */
  @Override
  public void close() {
    Thread writer = logWriter;
    if (writer != null) {
      writer.interrupt();
    }
  }

  private void loadSnapshot() throws IOException {
    value = snapshots.load();
    SnapshotInfo snapshot = snapshots.getLatestSnapshot();
    if (snapshot != null) {
      setLastAppliedTermIndex(snapshot.getTermIndex());
      applied.reach(snapshot.getIndex());
    }
  }

  private UncheckedIOException fatal(IOException cause) {
    onFailure.accept(cause);
    return new UncheckedIOException(cause);
  }
}
