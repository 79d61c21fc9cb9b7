package io.batonkv.server.replication;

import io.batonkv.server.engine.Replica;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.agrona.collections.LongArrayQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A link from a worker of another node, which is the primary of some of this worker's shards. It
 * acknowledges all of their records together, each time that the log has committed more.
 */
final class InboundStream implements Channel.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(InboundStream.class);

  final Channel channel;
  private final Loop loop;
  private final Replica replica;
  private final BackupRole role;
  private final String peer;
  private final Deferred endBatch = new Deferred(this::endBatch);

  /** For each batch: the position of the log behind it, and then {@link #receivedBytes} by then. */
  private final LongArrayQueue batches = new LongArrayQueue();

  private long receivedBytes;
  private int silentTicks;
  private boolean closed;

  InboundStream(Loop loop, Replica replica, BackupRole role, Link link) {
    this.loop = loop;
    this.replica = replica;
    this.role = role;
    peer = link.peer();
    channel = Channel.serving(loop, link, this);
  }

  boolean isClosed() {
    return closed;
  }

  /** Counts a record, whether it was taken or refused. */
  void onRecord(int bytes) {
    receivedBytes += bytes;
    loop.defer(endBatch);
  }

  /** Acknowledges what the log has committed, and returns whether there was any. */
  boolean acknowledge() {
    long bytes = 0;
    while (!batches.isEmpty() && replica.isLogged(batches.peekLong())) {
      batches.pollLong();
      bytes = batches.pollLong();
    }
    if (bytes > 0 && !closed) {
      ReplicationMessage.ACK.send(channel, 0, 0, bytes, 0);
    }
    return bytes > 0;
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
    return role.onFrame(this, id, buffer, offset, length);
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

  private void endBatch() {
    long bytes = receivedBytes;
    // If the disk refuses the batch, the primary hears so now, and so before the acknowledgement.
    replica.flush();
    batches.addLong(replica.logEnd());
    batches.addLong(bytes);
    acknowledge();
  }
}
