package io.batonkv.loadgen.bench;

import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.Instrument;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.LoadTarget;
import io.batonkv.loadgen.load.Loader;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.PeerTarget;
import io.batonkv.loadgen.load.SessionTarget;
import io.batonkv.loadgen.model.CacheReplay;
import io.batonkv.loadgen.model.TurnRecorder;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A loop thread with its links and its driver. Called from outside that thread. */
final class DriverThread implements AutoCloseable {
  /**
   * How many clients connect at once. More would wait in the dialer, and their sessions would take
   * the wait for a node that does not answer.
   */
  private static final int CONNECTING = 16;

  private interface Connect {
    void start(int client, Consumer<@Nullable String> callback);
  }

  private final LoopThread thread;
  private final LoadTarget target;
  private final LoadDriver driver;
  private final int clients;
  private final int ownClients;
  private final TurnRecorder turns;
  private final List<Instrument> instruments;

  // Baton's clients share these. Those of another store have neither.
  private @Nullable Dialer dialer;
  private @Nullable ClusterView clusterView;

  DriverThread(
      RunSettings settings,
      List<InetSocketAddress> nodes,
      Experiment experiment,
      DriverShare share,
      @Nullable CacheReplay replay)
      throws UnknownHostException {
    clients = settings.plan().clients();
    ownClients = share.count(clients);
    thread = new LoopThread("baton-loadgen-" + share.index());
    turns = new TurnRecorder(share, clients);
    CacheReplay.Tap tap = replay == null ? null : replay.tap();
    instruments = tap == null ? List.of(turns) : List.of(turns, tap);
    PeerAddress peer = settings.clientSettings().peer();
    try {
      target =
          peer == null
              ? sessions(settings, nodes, tap)
              : new PeerTarget(
                  thread,
                  peer,
                  settings.clientSettings().peerTrust(),
                  ownClients,
                  settings.timeout());
    } catch (UnknownHostException e) {
      thread.close();
      throw e;
    }
    driver = new LoadDriver(thread.loop(), target, experiment, share);
  }

  private SessionTarget sessions(
      RunSettings settings, List<InetSocketAddress> nodes, CacheReplay.@Nullable Tap tap) {
    dialer = new Dialer(thread, settings.dialling(ownClients));
    clusterView =
        ClusterView.of(
            thread.loop(), nodes, dialer, tap == null ? UnaryOperator.identity() : tap::around);
    // Unseeded: load generators on several hosts must not all report at the same moment.
    SplittableRandom random = new SplittableRandom();
    List<Session> sessions = new ArrayList<>();
    while (sessions.size() < ownClients) {
      SessionSettings own = settings.session(settings.schedule().gates(random, turns.nextLink()));
      sessions.add(new Session(clusterView, own, SessionIdentity.fresh(thread.loop())));
    }
    return new SessionTarget(sessions);
  }

  /** Gives each client its first link, and adds it to the count of all threads. */
  CompletableFuture<@Nullable Void> connect(AtomicInteger connected) {
    return connectEach(target::connect, connected);
  }

  /** Gives each client the rest of its links, so that no handshake is measured. */
  CompletableFuture<@Nullable Void> connectToPrimaries(AtomicInteger connected) {
    return connectEach(target::connectToPrimaries, connected);
  }

  boolean seesCluster() {
    return read(() -> clusterView != null && clusterView.hasHeardOfCluster());
  }

  /** Fails as soon as one client fails to connect. */
  private CompletableFuture<@Nullable Void> connectEach(Connect step, AtomicInteger connected) {
    return onLoop(
        () -> {
          Iterator<Integer> rest = IntStream.range(0, ownClients).iterator();
          CompletableFuture<@Nullable Void> done = new CompletableFuture<>();
          AtomicInteger left = new AtomicInteger(ownClients);
          for (int i = 0; i < CONNECTING; i++) {
            connectNext(step, rest, left, connected, done);
          }
          return done;
        });
  }

  private void connectNext(
      Connect step,
      Iterator<Integer> rest,
      AtomicInteger left,
      AtomicInteger connected,
      CompletableFuture<@Nullable Void> done) {
    if (done.isDone() || !rest.hasNext()) {
      return;
    }
    step.start(
        rest.next(),
        failure -> {
          if (failure != null) {
            done.completeExceptionally(notConnected(connected.get(), failure));
            return;
          }
          connected.incrementAndGet();
          if (left.decrementAndGet() == 0) {
            done.complete(null);
          }
          // Deferred, since a session that has its links says so at once, and the stack would grow.
          thread.loop().defer(new Deferred(() -> connectNext(step, rest, left, connected, done)));
        });
  }

  private IOException notConnected(int connected, String why) {
    return new IOException(
        connected == 0
            ? why
            : String.format(Locale.ROOT, "after %,d of %,d clients: %s", connected, clients, why));
  }

  List<Route> routes() {
    return read(target::routes);
  }

  CompletableFuture<@Nullable Void> load(Loader.Mode mode) {
    return onLoop(() -> driver.load(mode));
  }

  CompletableFuture<Long> audit() {
    return onLoop(driver::audit);
  }

  CompletableFuture<DriverCounts> measure() {
    return onLoop(() -> driver.measure(instruments));
  }

  /** To be read once the measuring is done. */
  TurnRecorder turns() {
    return turns;
  }

  long count(ToLongFunction<LoadDriver> counter) {
    return read(() -> counter.applyAsLong(driver));
  }

  private <T> T read(Supplier<T> state) {
    return onLoop(() -> CompletableFuture.completedFuture(state.get())).join();
  }

  /** Fails if the thread stops first, so that nobody waits for ever on a loop that has died. */
  private <T> CompletableFuture<T> onLoop(Supplier<CompletableFuture<T>> work) {
    CompletableFuture<T> stopped =
        thread
            .ended()
            .thenCompose(
                ended -> CompletableFuture.failedFuture(new IOException("the run was stopped")));
    return AsyncSteps.on(thread, work).applyToEither(stopped, Function.identity());
  }

  @Override
  public void close() {
    try (thread) {
      try {
        thread.await(
            () -> {
              driver.stop();
              target.close();
            });
      } finally {
        if (dialer != null) {
          dialer.close();
        }
      }
    }
  }
}
