package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.DifferentStoresException;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.map.SeedAnswer;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The addresses that the user gave, and the one store that they are taken to mean.
 *
 * <p>Seeds are dialled in order, each once the one before has failed or has had a head start. A
 * node that counts all the other seeds as members is trusted at once. One that leaves some out may
 * be a member that has lost its disk, so those are asked first, and {@link SeedAnswer#choose}
 * decides. From then on the client keeps to that store, whichever seeds are up.
 */
final class Seeds {
  /** Long enough that a seed which is merely slow keeps its place in the order. */
  private static final long HEAD_START_NS = SECONDS.toNanos(1);

  private static final long REDIAL_NS = MILLISECONDS.toNanos(50);

  final List<String> addresses;
  private final Loop loop;
  private final Function<String, Connector> connectors;
  private @Nullable SeedAnswer trusted;
  private List<String> unheard = List.of();

  Seeds(Loop loop, List<String> addresses, Function<String, Connector> connectors) {
    this.loop = loop;
    this.addresses = List.copyOf(addresses);
    this.connectors = connectors;
  }

  Connector any(long timeoutNs) {
    if (addresses.size() > 1) {
      return () -> new Race(timeoutNs).start();
    }
    Connector only = connectors.apply(addresses.get(0));
    return new Connector() {
      @Override
      public CompletableFuture<Connection> connect() {
        return new PatientDial(only, loop.nowNs() + timeoutNs, () -> {}).start();
      }

      @Override
      public CompletableFuture<Connection> connect(int rail) {
        return only.connect(rail);
      }
    };
  }

  /** Whether the node is of the store that the seeds mean, or of a cluster that displaces it. */
  boolean vouchFor(SeedAnswer answer) {
    return addresses.size() == 1
        || (trusted != null && (trusted.isOfSameStore(answer) || trusted.isDisplacedBy(answer)));
  }

  /** The client has taken up this map. */
  void follow(ClusterMap map) {
    trusted = trusted == null ? null : new SeedAnswer(trusted.seed(), Roster.of(map));
  }

  /** The seeds that had not answered when a node was last chosen. */
  List<String> unheard() {
    return unheard;
  }

  /** Dials one seed, and again for as long as the node says that it is starting. */
  private final class PatientDial {
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private final Timer redial = new Timer(this::dial);
    private final Connector connector;
    private final long deadlineNs;
    private final Runnable onMustWait;
    private boolean starting;

    PatientDial(Connector connector, long deadlineNs, Runnable onMustWait) {
      this.onMustWait = onMustWait;
      this.connector = connector;
      this.deadlineNs = deadlineNs;
    }

    CompletableFuture<Connection> start() {
      dial();
      return result;
    }

    private void dial() {
      CompletableFuture<Connection> dial = connector.connect();
      AsyncSteps.whenDone(dial, result::complete, this::onFailed);
      AsyncSteps.whenDone(
          result,
          connection -> {},
          failure -> {
            loop.cancel(redial);
            dial.cancel(false);
          });
    }

    private void onFailed(Throwable cause) {
      boolean waited = starting;
      starting = cause instanceof DialException e && e.reason() == DialException.Reason.STARTING;
      // It gives up early enough for its caller to hear why.
      if (starting && loop.nowNs() + 2 * REDIAL_NS < deadlineNs) {
        loop.schedule(redial, loop.nowNs() + REDIAL_NS);
        if (!waited) {
          onMustWait.run();
        }
      } else {
        result.completeExceptionally(cause);
      }
    }
  }

  private final class Race {
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private final Map<String, PatientDial> dials = new LinkedHashMap<>();
    private final Map<SeedAnswer, Connection> answers = new LinkedHashMap<>();
    private final List<String> failures = new ArrayList<>();
    private final Timer next = new Timer(this::dialNext);
    private final Timer deadline = new Timer(this::onDeadline);
    private final long timeoutNs;
    private final long deadlineNs;
    private DialException.Reason reason = DialException.Reason.UNREACHABLE;

    Race(long timeoutNs) {
      this.timeoutNs = timeoutNs;
      deadlineNs = loop.nowNs() + timeoutNs;
    }

    CompletableFuture<Connection> start() {
      loop.schedule(deadline, deadlineNs);
      AsyncSteps.whenDone(result, this::end, failure -> end(null));
      dialNext();
      return result;
    }

    private void dialNext() {
      if (dials.size() < addresses.size()) {
        loop.schedule(next, loop.nowNs() + Math.min(HEAD_START_NS, timeoutNs / addresses.size()));
        dial(addresses.get(dials.size()));
      }
    }

    private void dial(String seed) {
      if (!dials.containsKey(seed) && !result.isDone()) {
        PatientDial dial =
            new PatientDial(connectors.apply(seed), deadlineNs, this::dialNextUnlessAnswered);
        dials.put(seed, dial);
        AsyncSteps.whenDone(
            dial.start(), connection -> onConnected(seed, connection), this::onFailed);
      }
    }

    private void onConnected(String seed, Connection connection) {
      SeedAnswer answer;
      try {
        answer = new SeedAnswer(seed, Greeting.decode(connection.greeting()).roster());
      } catch (ProtocolException e) {
        connection.link().close();
        onFailed(
            new DialException(DialException.Reason.PROTOCOL, seed + " sent " + e.getMessage()));
        return;
      }
      answers.put(answer, connection);
      if (trusted != null && trusted.isOfSameStore(answer)) {
        result.complete(connection);
        return;
      }
      if (answers.size() == 1) {
        // A cluster's list often has a node that has since left. A lone node's is more suspect.
        long patienceNs =
            Math.min(
                timeoutNs / 2, answer.roster().hasSeveralMembers() ? HEAD_START_NS : timeoutNs);
        loop.cancel(next);
        loop.schedule(deadline, Math.min(deadlineNs, loop.nowNs() + patienceNs));
        leftOut().forEach(this::dial);
      }
      decideIfAllHeard();
    }

    private void onFailed(Throwable cause) {
      if (result.isDone()) {
        return;
      }
      failures.add(String.valueOf(cause.getMessage()));
      if (reason.mayPass() && cause instanceof DialException refused) {
        reason = refused.reason();
      }
      dialNextUnlessAnswered();
      decideIfAllHeard();
    }

    private void dialNextUnlessAnswered() {
      if (answers.isEmpty() && !result.isDone()) {
        dialNext();
      }
    }

    /** The seeds that have not answered, and that no node which has counts as members. */
    private List<String> leftOut() {
      return addresses.stream()
          .filter(
              seed ->
                  answers.keySet().stream()
                      .noneMatch(a -> a.seed().equals(seed) || a.roster().counts(seed)))
          .toList();
    }

    private void decideIfAllHeard() {
      if (leftOut().stream()
          .allMatch(seed -> dials.containsKey(seed) && dials.get(seed).result.isDone())) {
        decide();
      }
    }

    /** A seed that says it is starting may be a member that is recovering its data. */
    private boolean awaitsStartingSeed() {
      return answers.keySet().stream().noneMatch(answer -> answer.roster().hasSeveralMembers())
          && leftOut().stream().map(dials::get).anyMatch(dial -> dial != null && dial.starting);
    }

    private void onDeadline() {
      if (awaitsStartingSeed() && loop.nowNs() < deadlineNs) {
        loop.schedule(deadline, deadlineNs);
      } else {
        decide();
      }
    }

    private void decide() {
      if (result.isDone()) {
        return;
      }
      try {
        SeedAnswer chosen = choose();
        trusted = chosen;
        unheard = leftOut();
        result.complete(answers.get(chosen));
      } catch (DialException e) {
        result.completeExceptionally(e);
      } catch (DifferentStoresException e) {
        result.completeExceptionally(
            new DialException(DialException.Reason.STRANGER, String.valueOf(e.getMessage())));
      }
    }

    private SeedAnswer choose() throws DialException, DifferentStoresException {
      List<SeedAnswer> all = new ArrayList<>(answers.keySet());
      SeedAnswer earlier = trusted;
      // A node that is alone is another store after each restart, and is known by its address.
      if (earlier != null
          && (earlier.roster().hasSeveralMembers()
              || all.stream().noneMatch(answer -> answer.seed().equals(earlier.seed())))) {
        all.add(earlier);
      }
      SeedAnswer chosen = answers.isEmpty() || awaitsStartingSeed() ? null : SeedAnswer.choose(all);
      if (chosen != null && answers.containsKey(chosen)) {
        return chosen;
      }
      answers
          .keySet()
          .forEach(
              answer ->
                  failures.add(
                      answer + " is not trusted, since it may be a member that has lost its data"));
      dials.forEach(
          (seed, dial) -> {
            if (!dial.result.isDone()) {
              failures.add("cannot connect to " + seed + ": no answer within the time-out");
            }
          });
      throw new DialException(reason, String.join("; ", failures));
    }

    private void end(@Nullable Connection kept) {
      loop.cancel(next);
      loop.cancel(deadline);
      dials.values().forEach(dial -> dial.result.cancel(false));
      answers.values().stream()
          .filter(each -> !each.equals(kept))
          .forEach(each -> each.link().close());
    }
  }
}
