package io.batonkv.loadgen.check;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The hosts. In a {@link Sandbox} each has a namespace of its own, with a veth pair to the
 * sandbox's, which routes between them and can lose their packets. Anywhere else all are on
 * loopback.
 */
public final class NamespaceNetwork implements AutoCloseable {
  private static final int CLONE_NEWNET = 0x4000_0000;
  private static final String LOOPBACK = "127.0.0.1";

  /** Filtering by the reverse path would turn a cut of one way into a cut of both. */
  private static final String BECOME_ROUTER =
      "ip link set lo up; cd /proc/sys/net/ipv4; echo 1 >ip_forward;"
          + " echo 0 >conf/all/rp_filter; echo 0 >conf/default/rp_filter";

  private final boolean routed;
  private final List<NetworkHost> hosts = new ArrayList<>();
  private int cuts;

  public NamespaceNetwork() throws IOException, InterruptedException {
    routed = Sandbox.isInside();
    if (routed) {
      Shell.run(BECOME_ROUTER);
    }
  }

  public boolean canCut() {
    return routed;
  }

  /** A host that reaches every other, whatever is cut. */
  public NetworkHost addUncutHost(String name) {
    return add(new NetworkHost(name, LOOPBACK));
  }

  public NetworkHost addHost(String name) throws IOException, InterruptedException {
    if (!routed) {
      return addUncutHost(name);
    }
    String subnet = "10.0." + (hosts.size() + 1);
    String veth = "cable" + hosts.size();
    NetworkHost host = add(new NetworkHost(name, subnet + ".2"));
    host.call(
        () -> {
          enterNewNamespace();
          ip(
              List.of(
                  "link add name eth0 type veth peer name "
                      + (veth + " netns " + ProcessHandle.current().pid()),
                  "address add " + host.address() + "/24 dev eth0",
                  "link set lo up",
                  "link set eth0 up",
                  "route add default via " + subnet + ".1"));
          return host;
        });
    ip(List.of("address add " + subnet + ".1/24 dev " + veth, "link set " + veth + " up"));
    return host;
  }

  /** Silently drops the packets that any of the first hosts sends to any of the second. */
  public Cut cut(List<NetworkHost> from, List<NetworkHost> to, boolean bothWays)
      throws IOException, InterruptedException {
    if (!routed) {
      throw new IllegalStateException("only a sandbox's network may be cut");
    }
    // Its own priority lets a cut be healed while another of the same hosts stays.
    int priority = 1 + cuts++ % 30_000;
    List<String> rules = new ArrayList<>();
    for (NetworkHost sender : from) {
      for (NetworkHost receiver : to) {
        rules.add(rule(priority, sender, receiver));
        if (bothWays) {
          rules.add(rule(priority, receiver, sender));
        }
      }
    }
    ip(rules.stream().map(rule -> "rule add " + rule).toList());
    return () -> ip(rules.stream().map(rule -> "rule delete " + rule).toList());
  }

  @Override
  public void close() {
    hosts.forEach(NetworkHost::close);
  }

  private NetworkHost add(NetworkHost host) {
    hosts.add(host);
    return host;
  }

  private static String rule(int priority, NetworkHost from, NetworkHost to) {
    return "priority "
        + priority
        + " from "
        + from.address()
        + " to "
        + to.address()
        + " blackhole";
  }

  private static void enterNewNamespace() throws IOException {
    Object[] flags = {CLONE_NEWNET};
    if (NativeLibrary.getInstance("c").getFunction("unshare").invokeInt(flags) != 0) {
      throw new IOException("cannot make a network namespace: errno " + Native.getLastError());
    }
  }

  private static void ip(List<String> commands) throws IOException, InterruptedException {
    Shell.run(commands.stream().collect(Collectors.joining("\n", "echo '", "' | ip -batch -")));
  }

  /** Packets that are being dropped. */
  public interface Cut {
    void heal() throws IOException, InterruptedException;
  }
}
