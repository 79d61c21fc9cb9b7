package io.batonkv.server.serve;

import io.batonkv.transport.rdma.DeviceInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Where a node should run, given where its NICs are. Every READ and message for memory on another
 * NUMA node crosses the link between the sockets.
 *
 * @param processors those of the NICs' NUMA node, or none unless the verdict is to move there
 * @param text for the log and the doctor
 */
public record NumaPlan(Verdict verdict, BitSet processors, String text) {
  /** A worker has threads beside it that sync its log and write its snapshots. */
  private static final int PROCESSORS_PER_WORKER = 2;

  private static final String NODES = "sys/devices/system/node/";

  /** What becomes of the node. */
  public enum Verdict {
    /** It is as near to its NICs as it can be. */
    STAY_NEAR,
    MOVE,
    STAY_FAR
  }

  /** The root is {@code /} outside tests. */
  static boolean hasSeveralNodes(Path root) throws IOException {
    Path online = root.resolve(NODES + "online");
    return Files.exists(online) && parse(Files.readString(online)).cardinality() > 1;
  }

  public static NumaPlan of(Path root, Collection<DeviceInfo> devices, int workers)
      throws IOException {
    if (!hasSeveralNodes(root)) {
      return stay(Verdict.STAY_NEAR, "this host has one NUMA node");
    }
    String where =
        devices.stream().distinct().map(NumaPlan::describe).collect(Collectors.joining(", "));
    List<Integer> nodes = devices.stream().map(DeviceInfo::numaNode).distinct().toList();
    if (nodes.contains(DeviceInfo.NO_NUMA_NODE)) {
      return stay(Verdict.STAY_NEAR, where);
    } else if (nodes.size() != 1) {
      return stay(
          Verdict.STAY_FAR,
          where + ", so the node may run on any; --rdma-addresses can keep it to one");
    }
    String list = Files.readString(root.resolve(NODES + "node" + nodes.get(0) + "/cpulist"));
    BitSet near = parse(list);
    BitSet allowed = allowedProcessors(root);
    BitSet far = (BitSet) allowed.clone();
    far.andNot(near);
    if (far.isEmpty()) {
      return stay(Verdict.STAY_NEAR, where + ", to which this process is already confined");
    } else if (!allowed.equals(
        parse(Files.readString(root.resolve("sys/devices/system/cpu/online"))))) {
      return stay(
          Verdict.STAY_FAR,
          "%s, with processors %s, but this process was given a set that includes others, and keeps it"
              .formatted(where, list.strip()));
    } else if (near.cardinality() < PROCESSORS_PER_WORKER * workers) {
      return stay(
          Verdict.STAY_FAR,
          "%s, whose %d processors are too few for %d workers, so the node may run on any"
              .formatted(where, near.cardinality(), workers));
    }
    return new NumaPlan(
        Verdict.MOVE,
        near,
        where + ", so the node's workers and memory go there, on processors " + list.strip());
  }

  /** Of the calling thread. */
  static BitSet allowedProcessors(Path root) throws IOException {
    String status = Files.readString(root.resolve("proc/thread-self/status"));
    return parse(status.replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1"));
  }

  private static NumaPlan stay(Verdict verdict, String text) {
    return new NumaPlan(verdict, new BitSet(), text);
  }

  private static String describe(DeviceInfo device) {
    return device.numaNode() == DeviceInfo.NO_NUMA_NODE
        ? device.name() + " reports no NUMA node"
        : device.name() + " is on NUMA node " + device.numaNode();
  }

  /** Reads a list such as {@code 0-3,8}. A NUMA node with only memory has an empty one. */
  private static BitSet parse(String list) {
    BitSet members = new BitSet();
    for (String range : list.strip().split(",", -1)) {
      if (!range.isEmpty()) {
        String[] ends = range.split("-", -1);
        members.set(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]) + 1);
      }
    }
    return members;
  }
}
