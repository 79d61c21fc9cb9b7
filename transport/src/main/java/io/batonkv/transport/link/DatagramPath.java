package io.batonkv.transport.link;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A link's way to its peer that leaves the link's own queue pair alone. All of a loop's links on
 * one NIC share one unconnected queue pair, their <i>port</i>, so a datagram costs that NIC no
 * entry in its cache.
 *
 * <p>Datagrams may be lost, repeated or reordered, and anyone on the network can forge one. A path
 * promises only that it sends to the peer that shook hands. It ends with its link.
 */
public interface DatagramPath {
  int KEY_BYTES = 16;

  /** Takes the datagrams that name this path. */
  interface Receiver {
    /** The bytes are little-endian, valid during the call, and not yet authenticated. */
    void onDatagram(ByteBuffer buffer, int offset, int length);
  }

  /** Begins delivery. Until then, what arrives is dropped. */
  void start(Receiver receiver);

  /** The {@link #KEY_BYTES} that both ends derived in the handshake, for this link alone. */
  byte[] key();

  /** The size of the largest datagram, which is the same at both ends. */
  int maxBytes();

  /**
   * Returns a little-endian buffer with room for {@code bytes} at its position. The caller fills
   * them, without moving the position, and calls {@link #send} at once. Null means that the port is
   * full or has failed, and the caller treats its datagram as lost.
   */
  @Nullable ByteBuffer claim(int bytes);

  /** Posts the claimed datagram. It reaches the device by the end of the loop's pass. */
  void send();

  /** Datagrams have stopped getting through, so the route to the peer is worth looking up again. */
  default void refresh() {}

  /** The time that the loop has spent so far on all the datagrams that its port has received. */
  long portBusyNs();
}
