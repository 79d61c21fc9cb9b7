package io.batonkv.server.replication;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.Store;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A link to one worker of another node, for the shards that this worker leads and that one holds.
 */
final class ReplicationStream implements Channel.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicationStream.class);

  /** The backups that use this link, indexed by shard. */
  final @Nullable BackupProgress[] backups = new BackupProgress[Shards.COUNT];

  private final Loop loop;
  private final Member member;
  private final Connector connector;
  private final IntConsumer markDirty;
  private @Nullable Channel channel;
  private String fabric = "";
  private boolean dialling;
  private boolean closed;
  private boolean blocked;
  private int silentTicks;
  private long lastToken;
  private long dataRoom = Long.MAX_VALUE;
  private long maxData;
  private long diskRoom = Long.MAX_VALUE;

  /** {@code markDirty} hears of each shard whose backup may have something new to do. */
  ReplicationStream(Loop loop, Member member, Connector connector, IntConsumer markDirty) {
    this.loop = loop;
    this.member = member;
    this.connector = connector;
    this.markDirty = markDirty;
    dial();
  }

  /** Null while there is no link. */
  @Nullable Channel channel() {
    return channel;
  }

  /** Whether the link can take more. If not, its shards are marked dirty as soon as it can. */
  boolean isWritable() {
    blocked |= channel != null && channel.isFull();
    return channel != null && !channel.isFull();
  }

  long newToken() {
    return ++lastToken;
  }

  /**
   * As {@link ReplicationHooks#lackOfRoom}, by what the node last said. Writes under way may
   * overshoot.
   */
  long lackOfRoom(long growth, long bytes) {
    if (growth > Math.max(0, dataRoom)) {
      return maxData;
    }
    return growth + bytes > diskRoom ? Store.DISK_IS_FULL : ReplicationHooks.ROOM;
  }

  boolean isUnused() {
    return Stream.of(backups).allMatch(Objects::isNull);
  }

  void tick() {
    if (channel == null) {
      dial();
    } else if (++silentTicks > ReplicationSettings.TIMEOUT_TICKS) {
      channel.fail(new IOException("it went silent"));
    } else {
      ReplicationMessage.PING.send(channel, 0, 0, 0, 0);
    }
  }

  void close() {
    closed = true;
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
    if (message == ReplicationMessage.ROOM) {
      dataRoom = buffer.getLong(offset);
      maxData = buffer.getLong(offset + Long.BYTES);
      diskRoom = buffer.getLong(offset + 2 * Long.BYTES);
      return true;
    }
    int shard = ReplicationMessage.shardOf(id);
    BackupProgress backup = backups[shard];
    if (backup != null && backup.hasToken(ReplicationMessage.tokenOf(id))) {
      backup.onMessage(message, buffer, offset);
      markDirty.accept(shard);
    }
    return true;
  }

  @Override
  public void onWritable() {
    if (blocked) {
      blocked = false;
      markAllDirty(false);
    }
  }

  @Override
  public void onClosed(IOException cause) {
    LOG.debug("the link to {} ended: {}", member, cause.getMessage());
    channel = null;
    markAllDirty(true);
  }

  private void dial() {
    if (dialling) {
      return;
    }
    dialling = true;
    AsyncSteps.whenDone(
        connector.connect(),
        connection -> {
          dialling = false;
          if (closed) {
            connection.link().close();
            return;
          }
          channel = Channel.calling(loop, connection.link(), this);
          silentTicks = 0;
          if (!connection.route().fabric().equals(fabric)) {
            fabric = connection.route().fabric();
            LOG.info("replicating to {} on {}", member, fabric);
          }
          ReplicationMessage.PING.send(channel, 0, 0, 0, 0);
          markAllDirty(true);
        },
        cause -> {
          dialling = false;
          LOG.debug("cannot replicate to {}: {}", member, cause.getMessage());
        });
  }

  private void markAllDirty(boolean startOver) {
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      BackupProgress backup = backups[shard];
      if (backup != null) {
        if (startOver) {
          backup.startOver();
        }
        markDirty.accept(shard);
      }
    }
  }
}
