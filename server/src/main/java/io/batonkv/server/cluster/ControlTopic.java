package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** What a control request is about: its first byte. New ones go last. */
public enum ControlTopic {
  /** Ratis's own bytes, both ways. */
  RAFT,
  /** A {@link Heartbeat}, which gets a {@link ControlReply}. */
  HEARTBEAT,
  /** There is a new map, so a heartbeat should come early. */
  NUDGE,
  /** Gets a {@link ControlReply} with the map. */
  STATUS,
  /**
   * The host by which a node that wants to join reached one that is alone, which founds a cluster.
   */
  FOUND,
  /** A node's id and a byte for force. Gets a {@link ControlReply}. */
  REMOVE,
  /** Gets an empty answer. */
  PING,
  /** Asks any node, even one that is starting, what it is. */
  PROBE,
  /**
   * Gets the cluster's wall clock, by which users are told expiries: 8 bytes of milliseconds since
   * 1970. A node that waits for its cluster to be founded gives its own.
   */
  CLOCK,
  /** A {@link PeerReport}, which gets one. */
  REPORT,
  /** The number of copies that each shard is to have, in 4 bytes. Gets a {@link ControlReply}. */
  REPLICAS,
  /** A {@link ViewRequest}. */
  VIEW,
  /** As {@link #STATUS}, but it is refused to those from whom the map's users are kept. */
  USERS,
  /** A {@link UserChange}. Gets a {@link ControlReply}, whose map may not show it yet. */
  CHANGE_USER;

  private static final ControlTopic[] ALL = values();

  public static ControlTopic of(ByteBuffer request) throws ProtocolException {
    int code = request.hasRemaining() ? request.get() : -1;
    if (code < 0 || code >= ALL.length) {
      throw new ProtocolException("a control request with the unknown topic " + code);
    }
    return ALL[code];
  }

  /** A little-endian buffer for a request, with room for so much more. */
  @SuppressWarnings("EnumOrdinal") // The order is the code.
  public ByteBuffer begin(int bytes) {
    return ByteBuffer.allocate(1 + bytes).order(LITTLE_ENDIAN).put((byte) ordinal());
  }

  public byte[] request() {
    return finish(begin(0));
  }

  public static byte[] finish(ByteBuffer written) {
    byte[] bytes = new byte[written.position()];
    written.get(0, bytes);
    return bytes;
  }
}
