package io.batonkv.loadgen.bench;

import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.loadgen.load.Instrument;
import io.batonkv.loadgen.load.LoadDriver;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.PeerTarget;
import io.batonkv.loadgen.model.CacheReplay;
import io.batonkv.loadgen.model.TurnRecorder;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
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
  private final Links links;
  private final LoadDriver driver;
  private final int clients;
  private final int ownClients;
  private final TurnRecorder turns;
  private final List<Instrument> instruments;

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
      links =
          peer == null
              ? new SessionLinks(thread, settings, nodes, ownClients, turns, tap)
              : new PeerLinks(peer, new PeerTarget(thread, peer, ownClients, settings.timeout()));
    } catch (UnknownHostException e) {
      thread.close();
      throw e;
    }
    driver = new LoadDriver(thread.loop(), links.target(), experiment, share);
  }

  /** Gives each client its first link, and adds it to the count of all threads. */
  CompletableFuture<@Nullable Void> connect(AtomicInteger connected) {
    return connectEach(links::connect, connected);
  }

  /** Gives each client the rest of its links, so that no handshake is measured. */
  CompletableFuture<@Nullable Void> connectToPrimaries(AtomicInteger connected) {
    return connectEach(links::connectToPrimaries, connected);
  }

  boolean seesCluster() {
    AtomicBoolean seen = new AtomicBoolean();
    thread.await(() -> seen.set(links.seesCluster()));
    return seen.get();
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

  CompletableFuture<List<Route>> routes() {
    return onLoop(() -> CompletableFuture.completedFuture(links.routes()));
  }

  CompletableFuture<@Nullable Void> load() {
    return onLoop(driver::load);
  }

  CompletableFuture<@Nullable Void> loadSparingForeign() {
    return onLoop(driver::loadSparingForeign);
  }

  CompletableFuture<@Nullable Void> checkLoaded() {
    return onLoop(driver::checkLoaded);
  }

  CompletableFuture<DriverCounts> measure() {
    return onLoop(() -> driver.measure(instruments));
  }

  /** To be read once the measuring is done. */
  TurnRecorder turns() {
    return turns;
  }

  long read(ToLongFunction<LoadDriver> counter) {
    AtomicLong value = new AtomicLong();
    thread.await(() -> value.set(counter.applyAsLong(driver)));
    return value.get();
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
              links.closeLinks();
            });
      } finally {
        links.release();
      }
    }
  }
}
