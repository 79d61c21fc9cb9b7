package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.engine.ShardMessage;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordView;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.probe.Probe;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A worker as the backup of other nodes' shards. A shard takes records from one source: the link
 * that last probed it in its present epoch. The first map with a later epoch cuts that source off.
 */
final class BackupRole {
  private final Loop loop;
  private final Replica replica;
  private final ReplicationSettings settings;
  private final ShardEraser eraser;
  private final List<InboundStream> streams = new ArrayList<>();
  private final @Nullable Source[] sources = new Source[Shards.COUNT];
  private final RecordView view = new RecordView();
  private final ShardNote note = ShardNote.blank();

  // The shards whose positions are to be taken in this pass, and those that then await the sync.
  private final DirtyShards asked;
  private final BitSet syncing = new BitSet(Shards.COUNT);

  private @Nullable ClusterMap map;

  /**
   * The first map that showed this start of the node, with all that it may have lost. A primary
   * with an older one would trust the node's copies as they were before.
   */
  private long admittedVersion;

  private boolean paused;

  /** A primary's claim to be the one that sends a shard's records. */
  private static final class Source {
    final InboundStream stream;
    final long token;
    final long epoch;

    /** The claim is checked once this node's map is as new. */
    final long mapVersion;

    boolean accepted;
    @Nullable ShardMerge merge;

    // What the primary is told once the log is durable up to there.
    CopyPosition position = CopyPosition.EMPTY;
    long syncPosition;
    long answerToken;

    Source(InboundStream stream, long token, long epoch, long mapVersion) {
      this.stream = stream;
      this.token = token;
      answerToken = token;
      this.epoch = epoch;
      this.mapVersion = mapVersion;
    }

    void refuse(int shard) {
      if (!stream.isClosed()) {
        ReplicationMessage.REFUSED.send(stream.channel, shard, token, 0, 0);
      }
    }
  }

  BackupRole(ReplicationContext context, ShardEraser eraser) {
    loop = context.loop();
    replica = context.replica();
    settings = context.settings();
    this.eraser = eraser;
    asked = new DirtyShards(loop, this::takePosition, replica::sync);
  }

  void accept(Link link) {
    streams.add(new InboundStream(loop, replica, this, link));
  }

  /** Cuts off the sources that the map does not allow, or all of them if it is null. */
  void applyMap(@Nullable ClusterMap newer) {
    if (newer != null && (map == null || lossesIn(map) != lossesIn(newer))) {
      admittedVersion = newer.version();
    }
    map = newer;
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      checkSource(shard);
    }
  }

  /** Records are missing now, so every primary must ask again where its shard stands. */
  void onRefused() {
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      cutOff(shard);
    }
  }

  void tick() {
    streams.removeIf(InboundStream::isClosed);
    streams.forEach(InboundStream::tick);
  }

  /** Answers for what the log has committed, and resumes the streams if it has room again. */
  int poll() {
    int count = 0;
    for (int i = 0; i < streams.size(); i++) {
      count += streams.get(i).acknowledge() ? 1 : 0;
    }
    for (int shard = syncing.nextSetBit(0); shard >= 0; shard = syncing.nextSetBit(shard + 1)) {
      Source source = requireNonNull(sources[shard]);
      if (replica.isDurable(source.syncPosition)) {
        syncing.clear(shard);
        if (!source.stream.isClosed()) {
          source.position.send(source.stream.channel, shard, source.answerToken);
        }
        count++;
      }
    }
    if (paused && replica.hasRoom()) {
      paused = false;
      // The one that resumes first may take all the room, so they take turns at it.
      Collections.rotate(streams, 1);
      streams.forEach(stream -> stream.channel.resume());
      count++;
    }
    return count;
  }

  /** As {@link Channel.Handler#onFrame}. */
  boolean onFrame(InboundStream stream, long id, ByteBuffer body, int at, int bytes)
      throws ProtocolException {
    ReplicationMessage message = ReplicationMessage.of(id, bytes);
    int shard = ReplicationMessage.shardOf(id);
    switch (message) {
      case CALL -> onCall(stream, id, body, at, bytes);
      case PING -> sendRoom(stream.channel);
      case COMMITS -> onCommits(stream, body, at, at + bytes);
      case PROBE -> {
        long token = ReplicationMessage.tokenOf(id);
        onProbe(shard, new Source(stream, token, body.getLong(at), body.getLong(at + Long.BYTES)));
      }
      case RECORD, CUT, SYNC, RANGE -> {
        if (!replica.hasRoom()) {
          paused = true;
          return false;
        }
        // A source that is cut off has been told so, and what it had sent by then is dropped.
        Source source = sourceOn(stream, shard);
        if (source != null) {
          take(message, id, source, body, at, bytes);
        }
        if (message == ReplicationMessage.RECORD) {
          stream.onRecord(bytes);
        }
      }
      default -> throw new ProtocolException("a primary's " + message);
    }
    return true;
  }

  private void onCall(InboundStream stream, long id, ByteBuffer body, int at, int bytes)
      throws ProtocolException {
    int shard = ReplicationMessage.shardOf(id);
    if (!settings.owns(shard)) {
      throw new ProtocolException("a call for shard " + shard + ", which is another worker's");
    }
    replica.receive(
        ShardMessage.decode(shard, body, at, bytes),
        (status, number) -> {
          if (!stream.isClosed()) {
            ReplicationMessage.ANSWER.send(
                stream.channel, shard, ReplicationMessage.tokenOf(id), status.code(), number);
          }
        });
  }

  private @Nullable Source sourceOn(InboundStream stream, int shard) {
    Source source = sources[shard];
    return source != null && source.accepted && source.stream.equals(stream) ? source : null;
  }

  private void onProbe(int shard, Source claim) throws ProtocolException {
    if (!settings.owns(shard)) {
      throw new ProtocolException("a probe of shard " + shard + ", which is another worker's");
    }
    Source present = sources[shard];
    if (present != null && present.epoch > claim.epoch) {
      claim.refuse(shard);
      return;
    }
    cutOff(shard);
    sources[shard] = claim;
    checkSource(shard);
  }

  private void checkSource(int shard) {
    Source source = sources[shard];
    if (source == null
        || (!source.accepted && (map == null || map.version() < source.mapVersion))) {
      return;
    }
    if (map == null || !allows(map.shards().get(shard), source, replica.log(shard))) {
      cutOff(shard);
    } else if (!source.accepted) {
      source.accepted = true;
      eraser.cancel(shard);
      asked.add(shard);
      if (source.epoch > replica.log(shard).fence()) {
        replica.follow(note.fence(shard, source.epoch));
      }
    }
  }

  private boolean allows(Placement placement, Source source, ShardLog log) {
    return source.epoch == placement.epoch()
        && source.epoch >= log.fence()
        && source.mapVersion >= admittedVersion
        && placement.primary() != settings.self()
        && placement.isHeldBy(settings.self());
  }

  private void cutOff(int shard) {
    Source source = sources[shard];
    if (source != null) {
      source.refuse(shard);
      sources[shard] = null;
      syncing.clear(shard);
    }
  }

  private void takePosition(int shard) {
    replica.flush();
    Source source = sources[shard];
    if (source != null && source.accepted) {
      source.position = CopyPosition.of(replica, shard);
      source.syncPosition = replica.logEnd();
      syncing.set(shard);
    }
  }

  private void take(
      ReplicationMessage message, long id, Source source, ByteBuffer body, int at, int bytes)
      throws ProtocolException {
    int shard = ReplicationMessage.shardOf(id);
    assert map != null && map.shards().get(shard).epoch() == source.epoch : "a deposed primary";
    switch (message) {
      case RECORD -> {
        takeRecord(shard, source, view.of(body, at, bytes));
        view.release();
      }
      case RANGE ->
          require(source.merge != null && source.merge.beginRange(body.getLong(at)), shard);
      case CUT -> {
        Probe.TAIL_CUT.hit();
        ShardLog log = replica.log(shard);
        long common = Math.min(body.getLong(at + Long.BYTES), log.lastUpTo(body.getLong(at)));
        replica.follow(note.cut(shard, Math.max(log.applied(), common)));
        asked.add(shard);
      }
      default -> {
        // A map that it has yet to apply may drop the copy, which must not get a vote before that.
        if (requireNonNull(map).version() < body.getLong(at)) {
          cutOff(shard);
        } else {
          // A position that still waits for its sync is too old to answer this request.
          syncing.clear(shard);
          source.answerToken = ReplicationMessage.tokenOf(id);
          asked.add(shard);
        }
      }
    }
  }

  private void takeRecord(int shard, Source source, @Nullable LogRecord record)
      throws ProtocolException {
    ShardLog log = replica.log(shard);
    require(record != null && log.accepts(record), shard);
    if (record instanceof KeyChange change) {
      long keyHash = change.item().keyHash();
      require(Shards.of(keyHash) == shard && isInOrder(change, source, log), shard);
      noteIfMerging(source, change);
      replica.follow(change, keyHash);
    } else if (record instanceof TransactionRecord step) {
      require(step.shard() == shard && isInOrder(step, source, log), shard);
      noteIfMerging(source, step);
      replica.follow(step);
    } else if (record instanceof HistoryRecord history) {
      require(history.shard() == shard && isInOrder(history, source, log), shard);
      replica.follow(history);
    } else if (record instanceof ShardNote sent) {
      require(sent.shard() == shard && isInOrder(sent, source, log), shard);
      takeNote(shard, source, sent);
    }
  }

  private static void noteIfMerging(Source source, LogRecord record) {
    if (source.merge != null) {
      source.merge.onRecord(record);
    }
  }

  private static boolean isInOrder(LogRecord record, Source source, ShardLog log) {
    return !record.isOrdered() || (record.epoch() <= source.epoch && !log.isPartial());
  }

  private void takeNote(int shard, Source source, ShardNote sent) throws ProtocolException {
    switch (sent.kind()) {
      case EPOCH, RESULT -> {}
      case MERGE -> source.merge = new ShardMerge(replica, shard);
      case POSITION -> {
        require(
            sent.epoch() <= source.epoch && source.merge != null && source.merge.finish(), shard);
        source.merge = null;
      }
      default -> require(false, shard);
    }
    // If the disk has just refused the last deletes of a merge, the copy is not whole.
    if (sources[shard] != null) {
      replica.follow(sent);
    }
  }

  private void onCommits(InboundStream stream, ByteBuffer body, int from, int to) {

    for (int at = from; at + Long.BYTES <= to; at += Long.BYTES) {
      commit(stream, body.getLong(at));
    }
  }

  private void commit(InboundStream stream, long packed) {
    int shard = Shards.of(packed);
    long index = Math.min(ReplicationMessage.indexIn(packed), replica.log(shard).index());
    if (sourceOn(stream, shard) != null && index > replica.log(shard).applied()) {
      replica.setReplicated(shard, index);
    }
  }

  private long lossesIn(ClusterMap some) {
    return requireNonNull(some.member(settings.self())).losses();
  }

  private void sendRoom(Channel channel) {
    Capacity capacity = replica.capacity();
    int at = ReplicationMessage.ROOM.frame(channel, 0, 0, 5 * Long.BYTES);
    channel
        .buffer()
        .putLong(at, capacity.maxBytes() - capacity.usedBytes())
        .putLong(at + Long.BYTES, capacity.maxBytes())
        .putLong(at + 2 * Long.BYTES, replica.diskRoom())
        .putLong(at + 3 * Long.BYTES, capacity.entryBytes())
        .putLong(at + 4 * Long.BYTES, capacity.targetBytes(loop.nowNs()));
  }

  private static void require(boolean valid, int shard) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a record that does not continue shard " + shard);
    }
  }
}
