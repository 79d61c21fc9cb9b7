package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.DifferentStoresException;
import io.batonkv.protocol.map.Member;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out what a node that is no member is to be. An empty directory does not say whether the
 * node is new or has lost its disk, so it never decides that alone:
 *
 * <ul>
 *   <li>It joins a cluster that a node on its {@code --join} list is in, or whose members call it.
 *   <li>Otherwise it first listens for such calls, for as long as {@link MemberCalls} needs.
 *   <li>With no other node on its list, it then serves alone.
 *   <li>It founds a cluster if it has the lowest address on the list, and all the others are empty
 *       and say that they expect it to.
 * </ul>
 *
 * <p>It blocks the thread that starts the node.
 */
final class Discovery {
  /** For so many call time-outs a node that is not on its own list waits for any answer. */
  private static final int TIMEOUTS_UNTIL_GIVING_UP = 20;

  private final NodeContext context;
  private final ControlPort port;
  private final boolean empty;

  /** The list, without the addresses that are known to be this node's. */
  private final List<String> others;

  private final List<String> own = new ArrayList<>();

  /** {@code addresses} are the list, and any others at which members may be. */
  Discovery(NodeContext context, ControlPort port, boolean empty, List<String> addresses) {
    this.context = context;
    this.port = port;
    this.empty = empty;
    others = new ArrayList<>(new LinkedHashSet<>(addresses));
    others.stream().filter(context::isAt).forEach(own::add);
    others.removeAll(own);
  }

  /** Returns null for a node that is to be alone. */
  @Nullable MemberStart run() throws IOException {
    port.setProbeState(empty ? ProbeReply.State.EMPTY : ProbeReply.State.HAS_DATA, 0);
    Duration giveUpAt =
        port.openFor().plus(context.callTimeout().multipliedBy(TIMEOUTS_UNTIL_GIVING_UP));
    while (true) {
      boolean listened = port.openFor().compareTo(MemberCalls.listeningTime(context)) >= 0;
      ProbeResults probes = probeOthers();
      Collection<PeerIntent> calls = port.calls().values();
      refuseIfDataWouldBeLost(probes, calls);
      ClusterMap map = chooseMap(probes, calls);
      if (map != null && any(probes, map, ProbeReply.State.MEMBER)) {
        return MemberStart.toJoin(context, map, probes, () -> ownHostFor(map, probes));
      }
      if (map != null || !calls.isEmpty()) {
        port.waitFor(obstacleToJoining(map, probes, calls, listened));
        continue;
      }
      String obstacle = others.isEmpty() ? "" : obstacleToFounding(probes);
      if (obstacle.isEmpty() && listened) {
        return empty && !others.isEmpty() ? found() : null;
      }
      if (port.openFor().compareTo(giveUpAt) > 0) {
        refuseIfNobodyAnswers(probes);
      }
      port.waitFor(
          obstacle.isEmpty() ? "the members of any cluster that had this address" : obstacle);
    }
  }

  /**
   * There is a cluster, or a lone node, but no member to join yet. A lone node is asked to found
   * one.
   */
  private String obstacleToJoining(
      @Nullable ClusterMap map,
      ProbeResults probes,
      Collection<PeerIntent> calls,
      boolean listened) {
    if (map != null && any(probes, map, ProbeReply.State.RETURNING)) {
      return "a member of cluster " + Member.nameOf(map.id()) + " to finish its start";
    }
    if (map == null || !calls.isEmpty()) {
      return "an answer from "
          + calls.iterator().next().address()
          + ", which has called this address";
    }
    String lone = probes.repliesOf(map.id()).keySet().iterator().next();
    if (listened) {
      byte[] reachedAt = Addresses.hostOf(lone).getBytes(UTF_8);
      port.tryCall(lone, ControlTopic.FOUND.begin(reachedAt.length).put(reachedAt).array());
    }
    return lone + " to found the cluster";
  }

  private MemberStart found() {
    List<Long> wallsMs = new ArrayList<>();
    for (String address : others) {
      byte[] time = port.tryCall(address, ControlTopic.CLOCK.request());
      if (time != null && time.length == Long.BYTES) {
        wallsMs.add(ByteBuffer.wrap(time).order(LITTLE_ENDIAN).getLong());
      }
    }
    context.clock().found(wallsMs);
    return MemberStart.toFound(context, Addresses.hostOf(own.get(0)), others.size() + 1);
  }

  /** A node that is on its own list waits for ever, since the others may yet be started. */
  private void refuseIfNobodyAnswers(ProbeResults probes) throws IOException {
    if (own.isEmpty() && !others.isEmpty() && probes.replies().isEmpty()) {
      throw new IOException(
          "cannot join: "
              + probes.failures().values().iterator().next().getMessage()
              + "; to found a cluster, give every node a --join list that has all of them");
    }
  }

  private ProbeResults probeOthers() throws IOException {
    List<String> asked = new ArrayList<>(port.calls().keySet());
    asked.addAll(others);
    ProbeResults probes = port.probe(asked, Member.NONE, soFar -> soFar.accountsFor(asked));
    port.forgetCallsDisprovedBy(probes);
    if (probes.stores().isEmpty()) {
      probes.throwIfRefused(others);
    }
    // Behind a NAT or a proxy, a node learns that an address is its own only by dialling it.
    for (String address : List.copyOf(others)) {
      ProbeReply reply = probes.replies().get(address);
      if (reply != null && reply.process() == port.process) {
        probes.replies().remove(address);
        others.remove(address);
        own.add(address);
      }
    }
    return probes;
  }

  private void refuseIfDataWouldBeLost(ProbeResults probes, Collection<PeerIntent> calls)
      throws IOException {
    if (empty) {
      return;
    } else if (!calls.isEmpty()) {
      throw tookWritesAtMembersAddress(calls.iterator().next());
    } else if ((own.isEmpty() && !others.isEmpty())
        || !probes.stores().isEmpty()
        || probes.replies().values().stream()
            .anyMatch(r -> r.state() == ProbeReply.State.HAS_DATA)) {
      throw new IOException(
          "this node has data of its own, and only an empty one can join; let the others join it, or back it up and give a new --data-dir");
    }
  }

  private static IOException tookWritesAtMembersAddress(PeerIntent call) {
    return new IOException(
        ("cluster %s has its node %s at this address, says %s, but this node has taken writes of its own, alone. Its data is"
                + " untouched: save it with baton salvage, or serve it at another address. With an empty --data-dir, this node"
                + " returns to that cluster")
            .formatted(Member.nameOf(call.cluster()), Member.nameOf(call.to()), call.address()));
  }

  /** Null until a node with a map has answered, and one of the callers' cluster if there is one. */
  private static @Nullable ClusterMap chooseMap(ProbeResults probes, Collection<PeerIntent> calls)
      throws IOException {
    ClusterMap map;
    try {
      map = probes.chooseMap();
    } catch (DifferentStoresException e) {
      String called =
          calls.isEmpty() ? "" : ", or remove this address from the cluster that still calls it";
      throw new IOException("cannot join: " + e.getMessage() + called, e);
    }
    return map == null
            || calls.isEmpty()
            || calls.stream().anyMatch(call -> call.cluster() == map.id())
        ? map
        : null;
  }

  private static boolean any(ProbeResults probes, ClusterMap map, ProbeReply.State state) {
    return probes.repliesOf(map.id()).values().stream().anyMatch(reply -> reply.state() == state);
  }

  /** What keeps this node from being the first of its cluster, or an empty string. */
  private String obstacleToFounding(ProbeResults probes) {
    for (String address : others) {
      ProbeReply reply = probes.replies().get(address);
      if (reply == null) {
        return "every node on the --join list, or any member: "
            + requireNonNull(probes.failures().get(address)).getMessage();
      } else if (reply.state() != ProbeReply.State.EMPTY) {
        return address + " to start";
      }
    }
    if (own.isEmpty()) {
      return "the nodes on the --join list to found the cluster";
    } else if (!empty) {
      return "";
    }
    String lowest = Stream.concat(own.stream(), others.stream()).min(Addresses.ORDER).orElseThrow();
    ProbeReply founder = probes.replies().get(lowest);
    port.setProbeState(ProbeReply.State.EMPTY, founder == null ? port.process : founder.process());
    if (founder != null) {
      return lowest + " to found the cluster";
    }
    // Were the lists to differ, two nodes might each have the lowest address on their own.
    return others.stream()
        .filter(address -> requireNonNull(probes.replies().get(address)).founder() != port.process)
        .findFirst()
        .map(
            address ->
                address
                    + " to agree that this node founds the cluster; it needs the same --join list")
        .orElse("");
  }

  /**
   * For a node that listens on every address. Only at the address of its old self, spelt the same,
   * does it replace that.
   */
  private String ownHostFor(ClusterMap map, ProbeResults probes) {
    for (Member member : map.members()) {
      if (port.wasCalledAs(member.id())
          || own.contains(member.address())
          || context.isAt(member.address())) {
        return Addresses.hostOf(member.address());
      }
    }
    // A name on the list outlasts a change of IP address.
    return own.stream()
        .map(Addresses::hostOf)
        .filter(name -> !name.matches("localhost|127\\..*|::1"))
        .findFirst()
        .orElseGet(
            () -> Addresses.hostToward(probes.repliesOf(map.id()).keySet().iterator().next()));
  }
}
