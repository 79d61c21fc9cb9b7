package io.batonkv.server.replication;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Answer;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.ShardMessage;
import io.batonkv.server.engine.Store;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogArchive;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordView;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.stats.BackupLag;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.agrona.collections.LongArrayQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A link to one worker of another node, for the shards that this worker leads and that one holds.
 * The records of all of them share one window, and one acknowledgement covers all that came before.
 */
final class ReplicationStream implements Channel.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicationStream.class);

  /**
   * A merge cannot leave out a change, so it goes on past the window, up to this multiple of it.
   */
  private static final int SWAMPED_WINDOWS = 8;

  /** How often a link that has had to use tcp tries rdma again. */
  private static final int RDMA_RETRY_TICKS = 50;

  /** The backups that use this link, indexed by shard. */
  final @Nullable BackupProgress[] backups = new BackupProgress[Shards.COUNT];

  final ShardTransfer transfer;

  /** Null if the node keeps no log. */
  final @Nullable LogCatchUp catchUp;

  private final ReplicationContext context;
  private final Member member;
  private final Connector connector;
  private final int windowBytes;
  private final RecordView unordered = new RecordView();

  /** The calls of transactions that await their answers, by token, oldest first. */
  private final Map<Long, Answer> calls = new LinkedHashMap<>();

  /** For each record under way: {@link #sentBytes} after it, and then its shard and index. */
  private final LongArrayQueue inFlight = new LongArrayQueue();

  /** The shards that have committed more than their backups have been told. */
  private final BitSet commitsDue = new BitSet(Shards.COUNT);

  /** For each pass's first record that is under way: {@link #sentBytes} after it, and the time. */
  private final LongArrayQueue sentTimes = new LongArrayQueue();

  private final BackupLag lag;
  private long lastSentNs;

  /** This stream's part of {@link BackupLag#behind}. */
  private long behind;

  private @Nullable Channel channel;

  /** The latest try for rdma beside a link on tcp. */
  private @Nullable CompletableFuture<Connection> rdmaDial;

  private String fabric = "";
  private boolean dialling;
  private boolean closed;
  private boolean blocked;
  private int silentTicks;
  private boolean everCalled;
  private long ticksOnTcp;
  private long lastToken;
  private long sentBytes;
  private long acknowledgedBytes;

  /** By its own word. Copies that have begun since count against {@link #dataRoom} alone. */
  private boolean overLimit;

  private long dataRoom = Long.MAX_VALUE;
  private long maxData;
  private long diskRoom = Long.MAX_VALUE;

  ReplicationStream(ReplicationContext context, Member member, Connector connector) {
    this.context = context;
    this.member = member;
    this.connector = connector;
    windowBytes = context.settings().windowBytes();
    lag = context.replica().stats().acquire(member.address());
    transfer = new ShardTransfer(context, this);
    LogArchive archive = context.replica().archive();
    catchUp = archive == null ? null : new LogCatchUp(context.replica(), this, archive);
    dial(connector::connect);
  }

  boolean isConnected() {
    return channel != null;
  }

  /** Whether the link can take a record. If not, its shards are marked dirty as soon as it can. */
  boolean hasRoom() {
    boolean room = sentBytes - acknowledgedBytes < windowBytes;
    blocked |= !room;
    return room;
  }

  /** Copying leaves half of the window to clients' writes, and queues little ahead of them. */
  boolean hasRoomForCopies() {
    return channel != null
        && !channel.isFull()
        && 2 * (sentBytes - acknowledgedBytes) < windowBytes;
  }

  boolean isSwamped() {
    return sentBytes - acknowledgedBytes > (long) SWAMPED_WINDOWS * windowBytes;
  }

  long sentBytes() {
    return sentBytes;
  }

  long newToken() {
    return ++lastToken;
  }

  /**
   * As {@link ReplicationHooks#lackOfRoom}, by what the node last said. Writes under way may
   * overshoot.
   */
  long lackOfRoom(long growth, long bytes) {
    boolean lacks =
        isCache() ? growth > 0 && (overLimit || bytes > maxData) : growth > Math.max(0, dataRoom);
    if (lacks) {
      return maxData;
    }
    return growth + bytes > diskRoom ? Store.DISK_IS_FULL : ReplicationHooks.ROOM;
  }

  /** Whether the copying of a shard of this size may begin. */
  boolean hasRoomForShard(long bytes) {
    return (bytes == 0 || dataRoom >= 0) && lackOfRoom(bytes, bytes) == ReplicationHooks.ROOM;
  }

  /**
   * Such a node is always nearly full, and its primaries make room only once a change has arrived.
   */
  private boolean isCache() {
    return context.replica().servingState().evicts() && maxData > 0;
  }

  /** Counts a new copy against the node's room, until the node next says what it has. */
  void spendRoom(long bytes) {
    dataRoom -= bytes;
    diskRoom -= 2 * bytes;
  }

  boolean isUnused() {
    return !everCalled && Stream.of(backups).allMatch(Objects::isNull);
  }

  /** The answer is {@link Status#MOVED} if there is no link just now, or if it ends first. */
  void call(ShardMessage message, Answer answer) {
    everCalled = true;
    if (channel == null) {
      answer.accept(Status.MOVED, 0);
      return;
    }
    long token = newToken();
    calls.put(token, answer);
    try {
      int at = ReplicationMessage.CALL.frame(channel, message.shard(), token, message.bytes());
      message.encode(channel.buffer(), at);
    } catch (OutOfMemoryError e) {
      channel.fail(e);
    }
  }

  /** Like the other ways to send, this does nothing if the link has just ended. */
  void send(ReplicationMessage message, int shard, long token, long first, long second) {
    if (channel != null) {
      message.send(channel, shard, token, first, second);
    }
  }

  /** Once the backup has logged it, it has the shard up to the index, unless that is zero. */
  void sendRecord(int shard, LogRecord record, long index) {
    copy(shard, record);
    if (channel != null && index > 0) {
      inFlight.addLong(sentBytes);
      inFlight.addLong(ReplicationMessage.pack(shard, index));
    }
  }

  /** Sends a record without its place in the shard's order. */
  void sendUnordered(int shard, LogRecord record) {
    int at = copy(shard, record);
    LogRecord sent = channel == null ? null : unordered.of(channel.buffer(), at, record.bytes());
    if (sent instanceof KeyChange change) {
      change.order(0, 0);
    } else if (sent instanceof TransactionRecord step) {
      step.order(0, 0);
    }
    unordered.release();
  }

  /** The backup hears of it with the next record of any shard, or at the next tick. */
  void onCommitted(int shard) {
    commitsDue.set(shard);
  }

  void sendCommits() {
    if (commitsDue.isEmpty() || channel == null) {
      return;
    }
    int at = ReplicationMessage.COMMITS.frame(channel, 0, 0, commitsDue.cardinality() * Long.BYTES);
    for (int shard = commitsDue.nextSetBit(0);
        shard >= 0;
        shard = commitsDue.nextSetBit(shard + 1)) {
      BackupProgress backup = backups[shard];
      channel
          .buffer()
          .putLong(at, ReplicationMessage.pack(shard, backup == null ? 0 : backup.committed()));
      at += Long.BYTES;
    }
    commitsDue.clear();
  }

  void tick() {
    setBehind(Stream.of(backups).mapToLong(backup -> backup == null ? 0 : backup.behind()).sum());
    if (channel == null) {
      // Where rdma loses every packet, that try would hold up the next link for seconds.
      if (rdmaDial != null) {
        rdmaDial.cancel(false);
      }
      dial(connector::connect);
    } else if (++silentTicks > ReplicationSettings.TIMEOUT_TICKS) {
      channel.fail(new IOException("it went silent"));
    } else {
      sendCommits();
      send(ReplicationMessage.PING, 0, 0, 0, 0);
      if (fabric.equals(TcpDialer.NAME) && ++ticksOnTcp % RDMA_RETRY_TICKS == 0) {
        dial(() -> rdmaDial = connector.connectOnRdma());
      }
    }
  }

  void close() {
    setBehind(0);
    context.replica().stats().release(lag);
    closed = true;
    failCalls();
    if (channel != null) {
      channel.close();
      channel = null;
    }
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    silentTicks = 0;
    ReplicationMessage message = ReplicationMessage.of(id, length);
    BackupProgress backup = backups[ReplicationMessage.shardOf(id)];
    long token = ReplicationMessage.tokenOf(id);
    switch (message) {
      case ACK -> onAcknowledged(buffer.getLong(offset));
      case ANSWER -> {
        Status status = Status.of(buffer.get(offset));
        Answer answer = calls.remove(token);
        if (answer == null) {
          throw new ProtocolException("an answer to no call");
        }
        answer.accept(status, buffer.getLong(offset + Long.BYTES));
      }
      case ROOM -> {
        dataRoom = buffer.getLong(offset);
        overLimit = dataRoom < 0;
        maxData = buffer.getLong(offset + Long.BYTES);
        diskRoom = buffer.getLong(offset + 2 * Long.BYTES);
        context
            .replica()
            .onRoomOf(
                member.id(),
                buffer.getLong(offset + 3 * Long.BYTES),
                buffer.getLong(offset + 4 * Long.BYTES));
        transfer.resume();
      }
      case POSITION -> {
        if (backup != null) {
          backup.onPosition(token, CopyPosition.read(buffer, offset));
        }
      }
      case REFUSED -> {
        if (backup != null) {
          backup.onRefused(token);
        }
      }
      default -> throw new ProtocolException("a backup's " + message);
    }
    return true;
  }

  @Override
  public void onWritable() {
    transfer.resumeIfBlocked();
  }

  @Override
  public void onClosed(IOException cause) {
    LOG.debug("the link to {} ended: {}", member, cause.getMessage());
    channel = null;
    failCalls();
    inFlight.clear();
    sentTimes.clear();
    sentBytes = 0;
    acknowledgedBytes = 0;
    dataRoom = Long.MAX_VALUE;
    overLimit = false;
    diskRoom = Long.MAX_VALUE;
    forEachBackup(BackupProgress::startOver);
  }

  private void failCalls() {
    calls.values().forEach(answer -> answer.accept(Status.MOVED, 0));
    calls.clear();
  }

  /** Returns where in the channel's buffer the copy is. */
  private int copy(int shard, LogRecord record) {
    sendCommits();
    if (channel == null) {
      return 0;
    }
    try {
      int at = ReplicationMessage.RECORD.frame(channel, shard, 0, record.bytes());
      record.copyTo(channel.buffer(), at);
      sentBytes += record.bytes();
      if (lastSentNs != context.loop().recentNs()) {
        lastSentNs = context.loop().recentNs();
        sentTimes.addLong(sentBytes);
        sentTimes.addLong(lastSentNs);
      }
      return at;
    } catch (OutOfMemoryError e) {
      // The write has taken its own room, and goes on. The backup will catch up.
      channel.fail(e);
      return 0;
    }
  }

  private void onAcknowledged(long bytes) throws ProtocolException {
    if (bytes < acknowledgedBytes || bytes > sentBytes) {
      throw new ProtocolException("an acknowledgement of " + bytes + " bytes, of " + sentBytes);
    }
    acknowledgedBytes = bytes;
    while (!sentTimes.isEmpty() && sentTimes.peekLong() <= acknowledgedBytes) {
      sentTimes.pollLong();
      lag.time().record(context.loop().recentNs() - sentTimes.pollLong(), 1);
    }
    while (!inFlight.isEmpty() && inFlight.peekLong() <= acknowledgedBytes) {
      long end = inFlight.pollLong();
      long packed = inFlight.pollLong();
      BackupProgress backup = backups[Shards.of(packed)];
      if (backup != null) {
        backup.onAcknowledged(ReplicationMessage.indexIn(packed), end);
      }
    }
    if (blocked) {
      blocked = false;
      markAllDirty();
    }
    transfer.resumeIfBlocked();
  }

  private void dial(Supplier<CompletableFuture<Connection>> connect) {
    if (dialling) {
      return;
    }
    dialling = true;
    AsyncSteps.whenDone(
        connect.get(),
        connection -> {
          dialling = false;
          if (closed) {
            connection.link().close();
            return;
          }
          if (channel != null) {
            channel.fail(new IOException("a link on rdma replaces it"));
          }
          channel = Channel.calling(context.loop(), connection.link(), this);
          silentTicks = 0;
          if (!connection.route().fabric().equals(fabric)) {
            fabric = connection.route().fabric();
            LOG.info("replicating to {} on {}", member, fabric);
            if (connection.fallback()) {
              LOG.warn("cannot replicate to {} on rdma: {}", member, connection.route().reason());
            }
          }
          send(ReplicationMessage.PING, 0, 0, 0, 0);
          markAllDirty();
        },
        cause -> {
          dialling = false;
          LOG.debug("cannot make a link to {}: {}", member, cause.getMessage());
        });
  }

  private void setBehind(long changes) {
    lag.addBehind(changes - behind);
    behind = changes;
  }

  private void markAllDirty() {
    forEachBackup(backup -> context.markDirty().accept(backup.shard));
  }

  private void forEachBackup(Consumer<BackupProgress> action) {
    for (BackupProgress backup : backups) {
      if (backup != null) {
        action.accept(backup);
      }
    }
  }
}
