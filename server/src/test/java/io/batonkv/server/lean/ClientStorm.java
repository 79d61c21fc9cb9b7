package io.batonkv.server.lean;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.UnmeteredDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/**
 * Clients that all dial one node at once, and then each PUT a key and GET it. Each has a map and
 * links of its own and the default time-out, and repeats a step that fails, as an application
 * would.
 */
final class ClientStorm implements AutoCloseable {
  private static final Duration TIMEOUT = DialSettings.DEFAULT_TIMEOUT;
  private static final long REPEAT_AFTER_NS = MILLISECONDS.toNanos(100);

  private final LoopThread thread = new LoopThread("storm");
  private final UnmeteredDialer dialer;
  private final List<Client> clients = new ArrayList<>();
  private final CountDownLatch unserved;

  // The rest belongs to the thread.
  private final List<Long> servedAfterNs = new ArrayList<>();
  private final Map<String, Integer> failedDials = new TreeMap<>();
  private long startNs;
  private int dials;
  private int dialling;
  private int mostDialling;
  private int repeatedCalls;
  private int wrongAnswers;
  private boolean closed;

  ClientStorm(String address, Credentials credentials, int count) {
    unserved = new CountDownLatch(count);
    dialer = new UnmeteredDialer(thread, credentials, TIMEOUT);
    thread.await(
        () -> {
          for (int i = 0; i < count; i++) {
            clients.add(
                new Client(i, new ClusterView(thread.loop(), List.of(address), this::connectorTo)));
          }
        });
  }

  /** Prints what happened, and returns whether every client was served in that time. */
  boolean run(Duration patience) throws InterruptedException {
    thread.await(
        () -> {
          startNs = System.nanoTime();
          clients.forEach(Client::connect);
        });
    boolean allServed = unserved.await(patience.toNanos(), NANOSECONDS);
    thread.await(this::print);
    return allServed;
  }

  @Override
  public void close() {
    thread.await(
        () -> {
          closed = true;
          clients.forEach(client -> client.session.close());
        });
    thread.close();
    dialer.close();
  }

  private void print() {
    int served = servedAfterNs.size();
    System.out.printf("%d of %d clients served", served, clients.size());
    if (served > 0) {
      System.out.printf(
          ": the median after %.1f s, the last after %.1f s",
          servedAfterNs.get(served / 2) / 1e9, servedAfterNs.get(served - 1) / 1e9);
    }
    System.out.printf(
        "%n%d dials, at most %d at once; %d dials and %d calls were repeated; %d wrong answers%n",
        dials,
        mostDialling,
        failedDials.values().stream().mapToInt(count -> count).sum(),
        repeatedCalls,
        wrongAnswers);
    failedDials.forEach((why, count) -> System.out.printf("  %d: %s%n", count, why));
  }

  private Connector connectorTo(String address) {
    return () -> {
      dials++;
      mostDialling = Math.max(mostDialling, ++dialling);
      CompletableFuture<Connection> dial = dialer.dial(NodeAddresses.parse(address).get(0));
      AsyncSteps.whenDone(
          dial,
          connection -> dialling--,
          failure -> {
            dialling--;
            // A session cancels a dial that it no longer needs.
            if (!dial.isCancelled()) {
              failedDials.merge(String.valueOf(failure.getMessage()), 1, Integer::sum);
            }
          });
      return dial;
    };
  }

  private final class Client {
    private final int number;
    private final Session session;

    Client(int number, ClusterView view) {
      this.number = number;
      Sender sender = new Sender(1, new SplittableRandom(number), TurnObserver.NONE);
      session =
          new Session(
              view, new SessionSettings(TIMEOUT, 1, sender), SessionIdentity.fresh(thread.loop()));
    }

    void connect() {
      session.connect(
          failure -> {
            if (failure == null) {
              put();
            } else {
              repeat(this::connect);
            }
          });
    }

    private void put() {
      session.submit(call(this::put, done -> get()).put(Crowd.key(number), value(), 0));
    }

    private void get() {
      session.submit(call(this::get, this::check).get(Crowd.key(number)));
    }

    private void check(Call got) {
      if (got.found()
          && value().equals(got.valueBuffer().slice(got.valueOffset(), got.valueLength()))) {
        servedAfterNs.add(System.nanoTime() - startNs);
        unserved.countDown();
      } else {
        wrongAnswers++;
      }
    }

    private ByteBuffer value() {
      return Crowd.key("value-" + number);
    }

    private Call call(Runnable again, Consumer<Call> next) {
      return new Call(
          ended -> {
            if (ended.failure() != null) {
              repeatedCalls++;
              repeat(again);
            } else if (!closed) {
              next.accept(ended);
            }
          });
    }

    private void repeat(Runnable step) {
      Timer later =
          new Timer(
              () -> {
                if (!closed) {
                  step.run();
                }
              });
      thread.loop().schedule(later, thread.loop().nowNs() + REPEAT_AFTER_NS);
    }
  }
}
