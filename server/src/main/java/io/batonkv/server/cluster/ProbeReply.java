package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a node says that it is, from its first moment on. The request is {@link ControlTopic#PROBE}
 * and the id of a member that the asker is about to start as, or {@link Member#NONE}.
 *
 * @param process drawn at each start, so that a node can tell its own reply
 * @param node its id, if it has a map
 * @param founder from one that is {@link State#EMPTY}: the process that it expects to found the
 *     cluster, or zero
 * @param runningAt where the member that was asked about has just answered a call, or empty
 * @param trouble what it waits for, or why it refuses writes; otherwise empty
 * @param skewMs how far its wall clock is ahead of its cluster's; zero if they agree
 * @param map from one that is alone or a member
 */
public record ProbeReply(
    State state,
    long process,
    long node,
    long founder,
    String runningAt,
    String trouble,
    long skewMs,
    @Nullable ClusterMap map) {
  /** In the order of their codes. */
  public enum State {
    /** It cannot say yet. */
    STARTING,
    /** It is starting, is no member, and has never taken a write. */
    EMPTY,
    /** It is starting, and has the data of a node that was alone. */
    HAS_DATA,
    /** It is starting as the member that it was. */
    RETURNING,
    ALONE,
    MEMBER
  }

  public static byte[] request(long about) {
    return ControlTopic.PROBE.begin(Long.BYTES).putLong(about).array();
  }

  /** The id in a request, whose topic has been read. */
  static long subjectOf(ByteBuffer request) throws ProtocolException {
    if (request.remaining() != Long.BYTES) {
      throw new ProtocolException("a malformed probe");
    }
    return request.getLong();
  }

  ProbeReply withoutUsers() {
    ClusterMap shown = map == null ? null : map.withUsers(Users.NONE);
    return new ProbeReply(state, process, node, founder, runningAt, trouble, skewMs, shown);
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code.
  byte[] encode() {
    byte[] mapBytes = map == null ? new byte[0] : MapFormat.encode(map);
    byte[] words = (runningAt + " " + trouble).getBytes(UTF_8);
    ByteBuffer out = ByteBuffer.allocate(35 + words.length + mapBytes.length).order(LITTLE_ENDIAN);
    out.put((byte) state.ordinal()).putLong(process).putLong(node).putLong(founder).putLong(skewMs);
    return out.putShort((short) words.length).put(words).put(mapBytes).array();
  }

  @SuppressWarnings("EnumOrdinal")
  static ProbeReply decode(byte[] bytes) throws ProtocolException {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    try {
      State state = State.values()[in.get()];
      long process = in.getLong();
      long node = in.getLong();
      long founder = in.getLong();
      long skewMs = in.getLong();
      byte[] words = new byte[Short.toUnsignedInt(in.getShort())];
      in.get(words);
      String[] texts = new String(words, UTF_8).split(" ", 2);
      ClusterMap map = in.hasRemaining() ? MapFormat.decode(in) : null;
      return new ProbeReply(state, process, node, founder, texts[0], texts[1], skewMs, map);
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new ProtocolException("a malformed reply to a probe");
    }
  }
}
