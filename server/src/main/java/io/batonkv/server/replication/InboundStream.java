package io.batonkv.server.replication;

import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A link from a worker of another node, which leads some of this worker's shards. */
final class InboundStream implements Channel.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(InboundStream.class);

  final Channel channel;
  private final BackupRole backupRole;
  private final String peer;
  private int silentTicks;
  private boolean closed;

  InboundStream(Loop loop, Link link, BackupRole backupRole) {
    this.backupRole = backupRole;
    peer = link.peer();
    channel = Channel.serving(loop, link, this);
  }

  boolean isClosed() {
    return closed;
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
    return backupRole.onFrame(this, id, buffer, offset, length);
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
