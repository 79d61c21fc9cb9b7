package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.ShardNote;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker as the backup of other nodes' shards. A shard takes records from one source: the link
 * that last probed it in its present epoch. The first map with a later epoch cuts that source off.
 *
 * <p>It applies a change as soon as its own log has it, so its table may be ahead of what is
 * committed. Nobody reads that table before a {@link PrimaryRole} has brought every copy level.
 */
final class BackupRole {
  private static final Logger LOG = LoggerFactory.getLogger(BackupRole.class);

  private final Loop loop;
  private final Replica replica;
  private final WorkerState contents;
  private final ReplicationSettings settings;
  private final ReplicationBacklog[] backlogs;
  private final ShardEraser eraser;
  private final DirtyShards toAnswer;
  private final List<InboundStream> streams = new ArrayList<>();
  private final @Nullable Source[] sources = new Source[Shards.COUNT];
  private final BitSet syncing = new BitSet(Shards.COUNT);
  private final Change change = new Change();
  private final ShardNote note = new ShardNote();
  private @Nullable ClusterMap map;
  private boolean paused;

  private enum SourceState {
    /** This node's map is older than the primary's, so it cannot yet tell if the claim is good. */
    UNCHECKED,
    /** The primary is told the shard's position once the table has all of its log. */
    OWES_POSITION,
    /** The primary is told the shard's position once the shard is empty. */
    WIPING,
    /** The primary is told of each change that is applied. */
    FOLLOWING
  }

  /** A primary's claim to be the one that sends a shard's records. */
  private static final class Source {
    final InboundStream stream;
    final long token;
    final long epoch;

    /** The claim is checked once this node's map is as new. */
    final long mapVersion;

    SourceState state = SourceState.UNCHECKED;
    long toldApplied;
    long syncPosition;

    Source(InboundStream stream, long token, long epoch, long mapVersion) {
      this.stream = stream;
      this.token = token;
      this.epoch = epoch;
      this.mapVersion = mapVersion;
    }

    boolean isAccepted() {
      return state != SourceState.UNCHECKED;
    }

    void send(ReplicationMessage message, int shard, long first, long second) {
      if (!stream.closed) {
        message.send(stream.channel, shard, token, first, second);
      }
    }
  }

  /** A link from a worker of another node, which is the primary of some of this worker's shards. */
  private final class InboundStream implements Channel.Handler {
    final Channel channel;
    final String peer;
    int silentTicks;
    boolean closed;

    InboundStream(Link link) {
      peer = link.peer();
      channel = Channel.serving(loop, link, this);
    }

    /** A primary pings at each of its ticks, so one that is silent has gone. */
    void tick() {
      if (++silentTicks > 4 * ReplicationSettings.TIMEOUT_TICKS) {
        channel.fail(new IOException("it went silent"));
      }
    }

    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
        throws ProtocolException {
      silentTicks = 0;
      return BackupRole.this.onFrame(this, id, buffer, offset, length);
    }

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {
      closed = true;
      if (cause instanceof ProtocolException) {
        LOG.warn("closed the link from {}: it sent {}", peer, cause.getMessage());
      }
    }
  }

  BackupRole(
      Loop loop,
      Replica replica,
      ReplicationSettings settings,
      ReplicationBacklog[] backlogs,
      ShardEraser eraser) {
    this.loop = loop;
    this.replica = replica;
    this.settings = settings;
    this.backlogs = backlogs;
    this.eraser = eraser;
    contents = replica.contents();
    toAnswer = new DirtyShards(loop, this::answer, () -> {});
  }

  void accept(Link link) {
    streams.add(new InboundStream(link));
  }

  /** Cuts off the sources that the map does not allow, or all of them if it is null. */
  void applyMap(@Nullable ClusterMap map) {
    this.map = map;
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      checkSource(shard);
    }
  }

  void onApplied(int shard) {
    if (sources[shard] != null) {
      toAnswer.add(shard);
    }
  }

  /** Records are missing now, so every primary must ask again where its shard stands. */
  void onRefused() {
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      cutOff(shard);
    }
  }

  void tick() {
    streams.removeIf(stream -> stream.closed);
    streams.forEach(InboundStream::tick);
  }

  /** Answers the syncs that are done, and resumes the streams if the log has room again. */
  int poll() {
    int count = 0;
    for (int shard = syncing.nextSetBit(0); shard >= 0; shard = syncing.nextSetBit(shard + 1)) {
      Source source = requireNonNull(sources[shard]);
      if (replica.isDurable(source.syncPosition)) {
        syncing.clear(shard);
        source.send(ReplicationMessage.SYNCED, shard, 0, 0);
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

  private boolean onFrame(InboundStream stream, long id, ByteBuffer body, int at, int bytes)
      throws ProtocolException {
    ReplicationMessage message = ReplicationMessage.of(id, bytes);
    int shard = ReplicationMessage.shardOf(id);
    long token = ReplicationMessage.tokenOf(id);
    Source source = sources[shard];
    if (message == ReplicationMessage.PING) {
      sendRoom(stream.channel);
    } else if (!settings.owns(shard)) {
      throw new ProtocolException("a message for shard " + shard + ", which is another worker's");
    } else if (message == ReplicationMessage.PROBE) {
      onProbe(shard, new Source(stream, token, body.getLong(at), body.getLong(at + Long.BYTES)));
    } else if (source == null || !source.stream.equals(stream) || !source.isAccepted()) {
      ReplicationMessage.REFUSED.send(stream.channel, shard, token, 0, 0);
    } else if (!replica.hasRoom()) {
      paused = true;
      return false;
    } else {
      take(message, shard, source, body, at, bytes);
    }
    return true;
  }

  private void onProbe(int shard, Source claim) {
    Source present = sources[shard];
    if (present != null && present.epoch > claim.epoch) {
      claim.send(ReplicationMessage.REFUSED, shard, 0, 0);
      return;
    }
    cutOff(shard);
    sources[shard] = claim;
    checkSource(shard);
  }

  private void checkSource(int shard) {
    Source source = sources[shard];
    if (source == null
        || (!source.isAccepted() && (map == null || map.version() < source.mapVersion))) {
      return;
    }
    Placement placement = map == null ? null : map.shards().get(shard);
    if (placement == null
        || placement.epoch() != source.epoch
        || placement.stateOf(settings.self()) == null) {
      cutOff(shard);
    } else if (!source.isAccepted()) {
      source.state = SourceState.OWES_POSITION;
      eraser.cancel(shard);
      toAnswer.add(shard);
    }
  }

  private void cutOff(int shard) {
    Source source = sources[shard];
    if (source != null) {
      source.send(ReplicationMessage.REFUSED, shard, 0, 0);
      sources[shard] = null;
      syncing.clear(shard);
    }
  }

  private void take(
      ReplicationMessage message, int shard, Source source, ByteBuffer body, int at, int bytes)
      throws ProtocolException {
    assert map != null && map.shards().get(shard).epoch() == source.epoch : "a deposed primary";
    switch (message) {
      case CHANGE -> takeChange(shard, body, at, bytes);
      case NOTE -> {
        require(note.wrap(body, at, bytes) && note.shard() == shard, shard);
        replica.follow(note);
        // A copy may begin and end with no change in between, and must be acknowledged even so.
        source.toldApplied = -1;
      }
      case WIPE -> {
        source.state = SourceState.WIPING;
        eraser.wipe(shard);
        toAnswer.add(shard);
      }
      case SYNC -> {
        source.syncPosition = replica.sync();
        // If the log has refused records, the source is cut off.
        syncing.set(shard, sources[shard] != null);
      }
      case TRIM -> backlogs[shard].trim(body.getLong(at), 0);
      default -> throw new ProtocolException("a primary's " + message);
    }
  }

  private void takeChange(int shard, ByteBuffer body, int at, int bytes) throws ProtocolException {
    require(change.wrap(body, at, bytes), shard);
    long keyHash = change.item().keyHash();
    require(Shards.of(keyHash) == shard && contents.isNext(shard, change), shard);
    replica.follow(change, keyHash);
    change.release();
  }

  private void answer(int shard) {
    Source source = sources[shard];
    if (source == null || !source.isAccepted()) {
      return;
    }
    if (source.state == SourceState.FOLLOWING) {
      if (replica.applied(shard) != source.toldApplied) {
        source.toldApplied = replica.applied(shard);
        source.send(ReplicationMessage.APPLIED, shard, source.toldApplied, 0);
      }
    } else if (replica.isSettled(shard)
        && (source.state != SourceState.WIPING || eraser.isEmpty(shard))) {
      source.state = SourceState.FOLLOWING;
      source.toldApplied = contents.index(shard);
      source.send(ReplicationMessage.POSITION, shard, contents.epoch(shard), contents.index(shard));
    }
  }

  private void sendRoom(Channel channel) {
    Capacity capacity = replica.capacity();
    int at = ReplicationMessage.ROOM.frame(channel, 0, 0, 3 * Long.BYTES);
    channel
        .buffer()
        .putLong(at, capacity.maxBytes() - capacity.usedBytes())
        .putLong(at + Long.BYTES, capacity.maxBytes())
        .putLong(at + 2 * Long.BYTES, replica.diskRoom());
  }

  private static void require(boolean valid, int shard) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a record that does not continue shard " + shard);
    }
  }
}
