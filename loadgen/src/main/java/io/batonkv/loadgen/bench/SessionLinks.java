package io.batonkv.loadgen.bench;

import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.loadgen.load.LoadTarget;
import io.batonkv.loadgen.load.SessionTarget;
import io.batonkv.loadgen.model.CacheReplay;
import io.batonkv.loadgen.model.TurnRecorder;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.LoopThread;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Links to Baton: a session for each client, with one dialer and one map among them. */
final class SessionLinks implements Links {
  private final Dialer dialer;
  private final ClusterView clusterView;
  private final List<Session> sessions;

  SessionLinks(
      LoopThread thread,
      RunSettings settings,
      List<InetSocketAddress> nodes,
      int clients,
      TurnRecorder turns,
      CacheReplay.@Nullable Tap tap) {
    dialer =
        new Dialer(
            thread,
            new DialSettings(
                settings.fabric(),
                settings.secret(),
                settings.timeout(),
                clients,
                settings.clientSettings().rdmaAddresses()));
    clusterView =
        ClusterView.of(
            thread.loop(), nodes, dialer, tap == null ? UnaryOperator.identity() : tap::around);
    // Unseeded: load generators on several hosts must not all report at the same moment.
    SplittableRandom random = new SplittableRandom();
    sessions =
        Stream.generate(() -> settings.schedule().gates(random, turns.nextLink()))
            .limit(clients)
            .map(
                gates ->
                    new Session(
                        clusterView, settings.session(gates), SessionIdentity.fresh(thread.loop())))
            .toList();
  }

  @Override
  public LoadTarget target() {
    return new SessionTarget(sessions);
  }

  @Override
  public void connect(int client, Consumer<@Nullable String> callback) {
    sessions.get(client).connect(inWords(callback));
  }

  @Override
  public void connectToPrimaries(int client, Consumer<@Nullable String> callback) {
    sessions.get(client).connectToPrimaries(inWords(callback));
  }

  private static Consumer<@Nullable CallFailure> inWords(Consumer<@Nullable String> callback) {
    return failure -> callback.accept(failure == null ? null : failure.message());
  }

  @Override
  public boolean seesCluster() {
    return clusterView.hasHeardOfCluster();
  }

  @Override
  public List<Route> routes() {
    return sessions.stream().flatMap(SessionLinks::routesOf).toList();
  }

  private static Stream<Route> routesOf(Session session) {
    List<Route> routes = session.routes();
    return routes.isEmpty() ? Stream.of(session.route()) : routes.stream();
  }

  @Override
  public void closeLinks() {
    sessions.forEach(Session::close);
  }

  @Override
  public void release() {
    dialer.close();
  }
}
