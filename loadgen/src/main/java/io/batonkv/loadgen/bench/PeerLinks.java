package io.batonkv.loadgen.bench;

import io.batonkv.loadgen.load.LoadTarget;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.PeerTarget;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.connect.TcpDialer;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Links to the one server of {@code --target}. */
record PeerLinks(PeerAddress peer, PeerTarget clients) implements Links {
  @Override
  public LoadTarget target() {
    return clients;
  }

  @Override
  public void connect(int client, Consumer<@Nullable String> callback) {
    clients.connect(client, callback);
  }

  @Override
  public void connectToPrimaries(int client, Consumer<@Nullable String> callback) {
    callback.accept(null);
  }

  @Override
  public boolean seesCluster() {
    return false;
  }

  @Override
  public List<Route> routes() {
    return List.of(new Route(peer.url(), TcpDialer.NAME, "it has no other fabric", false));
  }

  @Override
  public void closeLinks() {
    clients.close();
  }

  @Override
  public void release() {
    // They share only memory.
  }
}
