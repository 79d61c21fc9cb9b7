package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.DatagramPath;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One link's share of a {@link DatagramPort}. It holds nothing until it is {@linkplain #connect
 * connected}, so a handshake that comes to nothing has nothing to give back.
 */
final class RdmaDatagramPath implements DatagramPath {
  final DatagramPort port;
  final DatagramAddress own;
  final DatagramAddress peer;

  /** The next in its bucket of the port's table. */
  @Nullable RdmaDatagramPath next;

  private final byte[] key;
  private volatile AddressHandles.@Nullable Destination destination;
  private @Nullable Receiver receiver;
  private long claimedHandle;
  private boolean closed;

  RdmaDatagramPath(DatagramPort port, DatagramAddress own, DatagramAddress peer, byte[] key) {
    this.port = port;
    this.own = own;
    this.peer = peer;
    this.key = key;
  }

  /** Control thread: takes the route of the link's id. Harmless when repeated. */
  void connect(RdmaCmId id) {
    if (destination == null) {
      destination = port.join(id);
    }
  }

  @Override
  public void start(Receiver receiver) {
    if (this.receiver == null && !closed) {
      port.paths.add(this);
    }
    this.receiver = receiver;
  }

  @Override
  public byte[] key() {
    return key.clone();
  }

  @Override
  public int maxBytes() {
    return Math.min(own.mtu(), peer.mtu()) - DatagramPort.PATH_BYTES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    assert bytes <= maxBytes();
    claimedHandle = handle();
    return closed || claimedHandle == AddressHandles.NONE ? null : port.claim(peer, bytes);
  }

  @Override
  public void send() {
    port.send(claimedHandle, peer);
  }

  @Override
  public void refresh() {
    AddressHandles.Destination known = destination;
    if (known != null && !closed) {
      port.refresh(known);
    }
  }

  @Override
  public long portBusyNs() {
    return port.busyNs();
  }

  long handle() {
    AddressHandles.Destination known = destination;
    return known == null ? AddressHandles.NONE : known.handle();
  }

  void deliver(ByteBuffer buffer, int offset, int length) {
    if (length <= maxBytes()) {
      requireNonNull(receiver).onDatagram(buffer, offset, length);
    }
  }

  /** Follows the request to destroy the link's id, so that no {@link #connect} can come later. */
  void close() {
    closed = true;
    if (receiver != null) {
      port.paths.remove(this);
    }
    port.afterSends(
        () -> {
          AddressHandles.Destination known = destination;
          if (known != null) {
            port.leave(known);
          }
        });
  }
}
