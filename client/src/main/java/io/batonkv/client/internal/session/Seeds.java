package io.batonkv.client.internal.session;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.loop.Timer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * The addresses that the user gave. They are dialled in order, each once the one before has failed
 * or has had a head start, and the first to answer is taken.
 */
final class Seeds {
  /** Long enough that a seed which is merely slow keeps its place in the order. */
  private static final long HEAD_START_NS = SECONDS.toNanos(1);

  final List<String> addresses;
  private final Loop loop;
  private final Function<String, Connector> connectors;

  Seeds(Loop loop, List<String> addresses, Function<String, Connector> connectors) {
    this.loop = loop;
    this.addresses = List.copyOf(addresses);
    this.connectors = connectors;
  }

  Connector any(long timeoutNs) {
    return addresses.size() == 1
        ? connectors.apply(addresses.get(0))
        : () -> new Race(timeoutNs).start();
  }

  private final class Race {
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private final List<CompletableFuture<Connection>> dials = new ArrayList<>();
    private final List<String> failures = new ArrayList<>();
    private final Timer next = new Timer(this::dialNext);
    private final Timer deadline = new Timer(this::giveUp);
    private final long timeoutNs;
    private DialException.Reason reason = DialException.Reason.UNREACHABLE;

    Race(long timeoutNs) {
      this.timeoutNs = timeoutNs;
    }

    CompletableFuture<Connection> start() {
      loop.schedule(deadline, loop.nowNs() + timeoutNs);
      Steps.whenDone(result, connection -> end(), failure -> end());
      dialNext();
      return result;
    }

    private void dialNext() {
      if (dials.size() == addresses.size()) {
        return;
      }
      loop.schedule(next, loop.nowNs() + Math.min(HEAD_START_NS, timeoutNs / addresses.size()));
      CompletableFuture<Connection> dial = connectors.apply(addresses.get(dials.size())).connect();
      dials.add(dial);
      Steps.whenDone(dial, result::complete, this::onFailed);
    }

    private void onFailed(Throwable cause) {
      if (result.isDone()) {
        return;
      }
      failures.add(String.valueOf(cause.getMessage()));
      if (reason == DialException.Reason.UNREACHABLE && cause instanceof DialException refused) {
        reason = refused.reason();
      }
      if (failures.size() == addresses.size()) {
        giveUp();
      } else {
        dialNext();
      }
    }

    private void giveUp() {
      for (int i = 0; i < dials.size(); i++) {
        if (!dials.get(i).isDone()) {
          failures.add("cannot connect to " + addresses.get(i) + ": no answer within the time-out");
        }
      }
      result.completeExceptionally(new DialException(reason, String.join("; ", failures)));
    }

    private void end() {
      loop.cancel(next);
      loop.cancel(deadline);
      dials.forEach(dial -> dial.cancel(false));
    }
  }
}
