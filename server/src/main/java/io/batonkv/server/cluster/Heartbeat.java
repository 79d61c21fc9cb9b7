package io.batonkv.server.cluster;

import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.server.time.ClockReport;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A node's request for a lease.
 *
 * @param self as it would have the map describe it, with the state that it asks for
 * @param replaces the incarnation that its map has for it, or zero. Naming it makes a late
 *     heartbeat from an earlier start harmless.
 * @param newcomer it has never seen itself in a map; otherwise absence means that it was removed
 * @param lastVersion no entry of its own has had a higher one
 */
record Heartbeat(
    Member self,
    long replaces,
    boolean newcomer,
    long mapVersion,
    long lastVersion,
    ClockReport clock,
    List<ShardReport> reports) {
  byte[] encode() {
    int bytes = 1024;
    for (ShardReport report : reports) {
      bytes += 20 + Long.BYTES * (report.caughtUp().size() + report.behind().size());
    }
    ByteBuffer out = ControlTopic.HEARTBEAT.begin(bytes);
    MapFormat.put(out, self);
    out.putLong(replaces).put((byte) (newcomer ? 1 : 0)).putLong(mapVersion);
    clock.put(out.putLong(lastVersion));
    for (ShardReport report : reports) {
      out.put((byte) report.shard()).putLong(report.revision()).putLong(report.handTo());
      for (List<Long> nodes : List.of(report.caughtUp(), report.behind())) {
        out.put((byte) nodes.size());
        nodes.forEach(out::putLong);
      }
      out.put((byte) (report.acceptsNext() ? 1 : 0));
    }
    return ControlTopic.finish(out);
  }

  static Heartbeat decode(ByteBuffer in) throws ProtocolException {
    try {
      return read(in);
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw new ProtocolException("a malformed heartbeat");
    }
  }

  private static Heartbeat read(ByteBuffer in) throws ProtocolException {
    Member self = MapFormat.member(in);
    long replaces = in.getLong();
    boolean newcomer = in.get() != 0;
    long mapVersion = in.getLong();
    long lastVersion = in.getLong();
    if (lastVersion > Long.MAX_VALUE / 2) {
      throw new ProtocolException("a heartbeat with the version " + lastVersion);
    }
    ClockReport clock = ClockReport.get(in);
    List<ShardReport> reports = new ArrayList<>();
    while (in.hasRemaining()) {
      int shard = Byte.toUnsignedInt(in.get());
      long revision = in.getLong();
      long handTo = in.getLong();
      reports.add(new ShardReport(shard, revision, nodes(in), nodes(in), in.get() != 0, handTo));
    }
    return new Heartbeat(self, replaces, newcomer, mapVersion, lastVersion, clock, reports);
  }

  private static List<Long> nodes(ByteBuffer in) {
    return Stream.generate(in::getLong).limit(Byte.toUnsignedInt(in.get())).toList();
  }
}
