package io.batonkv.server.serve;

import io.batonkv.protocol.access.Rights;
import io.batonkv.server.access.Access;
import io.batonkv.server.access.Caller;
import io.batonkv.server.cluster.ControlPort;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.cluster.PeerIntent;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Login;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.shm.ShmDialer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sorts those who have authenticated into clients, other nodes' workers, and control links, and
 * offers each the fabrics that it may use. Until the node {@linkplain #open opens}, only the last
 * get in.
 */
final class LinkDispatcher implements Service.Reception {

  /** Peers can always use tcp, whatever clients are offered, and never shm. */
  private record Serving(
      WorkerPool workers, Fabrics fabrics, Membership membership, List<FabricListener> forPeers) {}

  private final List<FabricListener> tcp = List.of(new TcpListener());
  private final ControlPort control;
  private final Access access;
  private volatile @Nullable Serving serving;

  LinkDispatcher(ControlPort control, Access access) {
    this.access = access;
    this.control = control;
  }

  void open(WorkerPool workers, Fabrics fabrics, Membership membership) {
    List<FabricListener> forPeers =
        Stream.concat(
                fabrics.listeners().stream().filter(each -> each.name().equals(RdmaDialer.NAME)),
                tcp.stream())
            .toList();
    serving = new Serving(workers, fabrics, membership, forPeers);
  }

  @Override
  public Service.Welcome receive(Login login, ByteBuffer intent) throws IOException {
    Rights rights = access.rightsOf(login);
    if (rights == null) {
      throw access.refusalOf(login.user());
    }
    Caller caller = new Caller(login, rights, () -> access.canVouchFor(login));
    return intent.hasRemaining()
        ? welcomePeer(caller, PeerIntent.decode(intent))
        : welcomeClient(login, rights);
  }

  private Service.Welcome welcomePeer(Caller caller, PeerIntent peer) throws IOException {
    Login login = caller.login();
    if (!login.user().isEmpty() && !peer.equals(PeerIntent.VISITOR)) {
      throw new DialException(DialException.Reason.SECRET, "a node needs the nodes' own secret");
    }
    Serving node = serving;
    Service.Owner owner =
        node == null
            ? control.receiveWhileStarting(peer, caller)
            : node.membership.receive(peer, caller);

    return new Service.Welcome(
        ByteBuffer.allocate(0),
        node != null && login.user().isEmpty() && !login.exposed() ? node.forPeers : tcp,
        Map.of(),
        access.tie(login, owner));
  }

  private Service.Welcome welcomeClient(Login login, Rights rights) throws IOException {
    Serving node = serving;
    if (node == null) {
      throw control.stillStarting();
    } else if (!access.canVouchFor(login)) {
      throw Access.cannotVouch();
    }
    List<FabricListener> offered = new ArrayList<>();
    Map<String, String> excuses = new HashMap<>(node.fabrics.excuses());
    for (FabricListener fabric : node.fabrics.listeners()) {
      String whyNot = whyNot(fabric.name(), login, rights);
      if (whyNot.isEmpty()) {
        offered.add(fabric);
      } else {
        excuses.put(fabric.name(), whyNot);
      }
    }
    ByteBuffer greeting = node.membership.greet(node.fabrics.region().layout().nonce()).encode();
    LinkLimit.Place place = node.workers.limit().admit();
    Service.Owner owner = access.tie(login, node.workers.nextOwner(place, rights));
    return new Service.Welcome(greeting, offered, excuses, owner, place);
  }

  /** Whoever can READ the region can read every key. Empty if this login may use the fabric. */
  private static String whyNot(String fabric, Login login, Rights rights) {
    if (fabric.equals(TcpDialer.NAME)) {
      return "";
    } else if (fabric.equals(ShmDialer.NAME)) {
      return login.user().isEmpty()
          ? ""
          : "a mapping cannot be taken back, so it is only for the nodes' secret";
    } else if (!rights.seesAllKeys()) {
      return "a user with a prefix gets no remote key";
    }
    return login.exposed()
        ? "remote keys leave the host only inside TLS, which both ends have off"
        : "";
  }
}
