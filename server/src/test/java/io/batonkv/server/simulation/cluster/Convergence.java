package io.batonkv.server.simulation.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.OpenTransactions;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.history.PrefixHistory;
import io.batonkv.server.history.ShardHistory;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** What must be true of a healthy cluster that has fallen quiet. */
final class Convergence {
  private static final double MAX_IMBALANCE = 0.15;

  private Convergence() {}

  /** The first thing that is not, or an empty string. */
  static String problemOf(World world) {
    ClusterMap map = world.raft.map();
    for (Machine machine : world.machines) {
      if (machine.isInUse()
          && (machine.member() == null || map.member(machine.process().id()) == null)) {
        return "machine " + machine.place + " is no member";
      }
    }
    for (Member member : map.members()) {
      SimulatedProcess process = world.machineOf(member.id()).process();
      if (!member.isAlive() || process == null || process.id() != member.id()) {
        return "node " + member.id() + " is down";
      }
      String problem = problemOf(world, map, process);
      if (!problem.isEmpty()) {
        return "node " + member.id() + " " + problem;
      }
    }
    return "";
  }

  private static String problemOf(World world, ClusterMap map, SimulatedProcess process) {
    int led = 0;
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      Placement placement = map.shards().get(shard);
      if (placement.primary() == Member.NONE
          || world.machineOf(placement.primary()).process() == null) {
        return "has no primary for shard " + shard;
      }
      led += placement.primary() == process.id() ? 1 : 0;
      if (placement.primary() == process.id()
          && !Authorities.serves(process.ownerOf(shard).store, shard)) {
        return "does not serve shard " + shard;
      }
      OpenTransactions open = process.ownerOf(shard).contents().transactions();
      if (!open.intents(shard).isEmpty()
          || (placement.primary() == process.id() && !open.decisions(shard).isEmpty())) {
        return "has an open transaction in shard " + shard;
      }
      List<Object> own = copyOf(world, process, shard);
      List<Object> expected =
          !placement.isHeldBy(process.id())
              ? List.of(0L, 0L, 0L)
              : copyOf(world, world.machineOf(placement.primary()).process(), shard);
      if (!own.equals(expected)) {
        return "has "
            + own
            + " of shard "
            + shard
            + " and not "
            + expected
            + ", under "
            + placement;
      }
    }
    long charged =
        process.workers.stream()
            .mapToLong(worker -> Capacity.charge(worker.contents().table()))
            .sum();
    if (charged != process.capacity.usedBytes()) {
      return "counts " + process.capacity.usedBytes() + " bytes, and holds " + charged;
    }
    double even = (double) Shards.COUNT / map.members().size();
    return Math.abs(led - even) > MAX_IMBALANCE * even
        ? "leads " + led + " shards, and " + even + " would be even"
        : "";
  }

  /** The position, how much of it is applied, and then each entry. */
  private static List<Object> copyOf(World world, SimulatedProcess process, int shard) {
    WorkerState contents = process.ownerOf(shard).contents();
    List<Object> copy =
        new ArrayList<>(
            List.of(contents.epoch(shard), contents.index(shard), contents.log(shard).applied()));
    PrefixHistory watched = contents.history().find(SimulatedWatcher.PREFIX);
    ShardHistory history = watched == null ? null : watched.of(shard, 0);
    if (history != null) {
      copy.add("a history up to " + history.end() + " until " + history.untilMs());
    }
    Table table = contents.table();
    for (SimulatedKey key : world.allKeys()) {
      Item item = key.shard == shard ? new Item().key(key.buffer(), 0, key.bytes.length) : null;
      if (item != null && table.find(item.keyHash(), item)) {
        ByteBuffer value = ByteBuffer.allocate(table.valueLength());
        table.copyValue(value, 0);
        copy.add(
            key
                + " = "
                + UTF_8.decode(value).toString().strip()
                + " at "
                + table.version()
                + " until "
                + table.expiresAtMs());
      }
    }
    return copy;
  }
}
