package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.server.time.ClusterTime;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a node says to a heartbeat or an operator.
 *
 * @param from the node that says it
 * @param leader the one that it takes to lead, or {@link Member#NONE}
 * @param confirmed it leads, as a majority confirmed after the request came
 * @param granted a heartbeat has its lease, or an operator's change is accepted
 * @param problem for an operator: why not, or why the cluster is not healthy. Otherwise empty.
 * @param map the latest that it knows, unless the asker has that
 * @param time for a heartbeat, if the leader knows it
 */
public record ControlReply(
    long from,
    long leader,
    boolean confirmed,
    boolean granted,
    String problem,
    @Nullable ClusterMap map,
    ClusterTime time) {
  /** One that does not give the time. */
  public ControlReply(
      long from,
      long leader,
      boolean confirmed,
      boolean granted,
      String problem,
      @Nullable ClusterMap map) {
    this(from, leader, confirmed, granted, problem, map, ClusterTime.UNKNOWN);
  }

  ControlReply at(ClusterTime now) {
    return new ControlReply(from, leader, confirmed, granted, problem, map, now);
  }

  ControlReply withoutUsers() {
    ClusterMap shown = map == null ? null : map.withUsers(Users.NONE);
    return new ControlReply(from, leader, confirmed, granted, problem, shown, time);
  }

  public byte[] encode() {
    byte[] words = problem.getBytes(UTF_8);
    byte[] mapBytes = map == null ? new byte[0] : MapFormat.encode(map);
    ByteBuffer out =
        ByteBuffer.allocate(20 + ClusterTime.BYTES + words.length + mapBytes.length)
            .order(LITTLE_ENDIAN);
    out.putLong(from).putLong(leader).put((byte) (confirmed ? 1 : 0)).put((byte) (granted ? 1 : 0));
    time.put(out);
    return out.putShort((short) words.length).put(words).put(mapBytes).array();
  }

  public static ControlReply decode(byte[] bytes) throws ProtocolException {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    try {
      long from = in.getLong();
      long leader = in.getLong();
      boolean confirmed = in.get() != 0;
      boolean granted = in.get() != 0;
      ClusterTime time = ClusterTime.get(in);
      byte[] words = new byte[Short.toUnsignedInt(in.getShort())];
      in.get(words);
      ClusterMap map = in.hasRemaining() ? MapFormat.decode(in) : null;
      return new ControlReply(
          from, leader, confirmed, granted, new String(words, UTF_8), map, time);
    } catch (BufferUnderflowException e) {
      throw new ProtocolException("a control answer of " + bytes.length + " bytes");
    }
  }
}
