package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.Transaction;
import io.batonkv.client.UnavailableException;
import io.batonkv.loadgen.check.LedgerJudge.Tally;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.Teller.Kind;
import io.batonkv.server.config.Spelling;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/**
 * The threads that use the ledgers, through the blocking API: tellers, one of them in a process
 * that is killed again and again, the probes, and one that closes each ledger and has it judged.
 */
final class LedgerLoad implements AutoCloseable {
  // Times, in leases.
  private static final double MEAN_PAUSE = 0.05;
  private static final double KILLED_CLIENT_LIFE = 16;
  private static final double WATCH_PATIENCE = 6;

  private static final List<Kind> READS = List.of(Kind.AUDIT, Kind.AUDIT, Kind.ABORT, Kind.GET);
  private static final List<Kind> MIX =
      List.of(
          Kind.TRANSFER,
          Kind.TRANSFER,
          Kind.TRANSFER,
          Kind.TRANSFER,
          Kind.ANNOTATE,
          Kind.ANNOTATE,
          Kind.ANNOTATE,
          Kind.AUDIT,
          Kind.PUT,
          Kind.REPLACE,
          Kind.GET_AND_EXPIRE);

  /** What a thread does again and again. */
  interface Round {
    void run() throws Exception;
  }

  private final CheckSettings settings;
  private final LedgerJudge judge;
  private final CheckLog checkLog;
  private final SplittableRandom seeds;
  private final BatonClient closer;
  private final AtomicLong calls = new AtomicLong();

  /** These end before the last ledger is closed, which takes the others. */
  private final List<Thread> users = new ArrayList<>();

  private final List<Thread> helpers = new ArrayList<>();
  private volatile boolean usersStopped;
  private volatile boolean helpersStopped;
  private volatile String obstacle = "";

  /** No partition may cut off the client that closes the ledgers. */
  LedgerLoad(
      CheckSettings settings,
      LedgerJudge judge,
      CheckLog checkLog,
      SplittableRandom seeds,
      BatonClient closer) {
    this.settings = settings;
    this.judge = judge;
    this.checkLog = checkLog;
    this.seeds = seeds;
    this.closer = closer;
  }

  /** Each host has several calls in flight, and one thread that only reads. */
  void startTellers(NetworkHost host, RecordingClient reader, RecordingClient writer)
      throws IOException, InterruptedException {
    startTeller(host, reader, READS);
    startTeller(host, writer, MIX);
    startTeller(host, writer, MIX);
  }

  void startRespTeller(NetworkHost host, String name, RespSocket socket)
      throws IOException, InterruptedException {
    startTeller(host, name, new RespTeller(socket), RespTeller.KINDS);
  }

  void startKilledClients(NetworkHost host, ClusterAccess access, Duration timeout, Path directory)
      throws IOException, InterruptedException {
    SplittableRandom random = seeds.split();
    startUser(
        host,
        "killed",
        () -> {
          try (TellerProcess process = new TellerProcess(access, timeout, directory)) {
            if (process.connects()) {
              useUntilKilled(process, random);
            }
          }
        });
  }

  /** The probe runs again and again, after pauses of so many leases on average. */
  void startProbe(NetworkHost host, String name, double meanPause, Round probe)
      throws IOException, InterruptedException {
    SplittableRandom random = seeds.split();
    startUser(
        host,
        name,
        () -> {
          pause(random.nextDouble(2 * meanPause));
          if (!usersStopped) {
            probe.run();
          }
        });
  }

  /** A caller may run its client's loop and make its sockets, so it has to be on the same host. */
  private void startUser(NetworkHost host, String name, Round round)
      throws IOException, InterruptedException {
    users.add(host.call(() -> start(name, round, () -> usersStopped)));
  }

  void startWatching(NetworkHost host, WatchProbe watch) throws IOException, InterruptedException {
    helpers.add(host.call(() -> start("watch", watch::poll, () -> helpersStopped)));
    helpers.add(start("closer", this::closeNext, () -> helpersStopped));
  }

  /** Sleeps for so many leases, or until the load stops. */
  private void pause(double leases) throws InterruptedException {
    long endNs = checkLog.nowNs() + settings.leases(leases).toNanos();
    while (!usersStopped && checkLog.nowNs() < endNs) {
      NANOSECONDS.sleep(Math.min(endNs - checkLog.nowNs(), settings.leases(0.2).toNanos()));
    }
  }

  /**
   * Waits until every ledger so far is closed. That shows that none of their keys is locked, and
   * that the watch has caught up, before another fault can set either right.
   */
  void awaitClosing() throws CheckFailure, IOException, InterruptedException {
    int last = judge.retire();
    checkLog.await(
        () -> judge.closed() > last,
        () ->
            "a healthy cluster has not let "
                + LedgerKey.nameOf(judge.closed())
                + " be closed: "
                + obstacle);
  }

  /** Ends the load on a healthy cluster, and has every ledger judged. */
  void finish(BackupProbe backups) throws CheckFailure, IOException, InterruptedException {
    usersStopped = true;
    await(users);
    checkLog.await(backups::take, () -> "a healthy cluster cannot be backed up.");
    awaitClosing();
    helpersStopped = true;
    await(helpers);
    judge.judgeClosed();
    for (int i = 0; i < judge.closed(); i++) {
      int ledger = i;
      checkLog.await(
          () -> rewrite(ledger),
          () -> "some key of " + LedgerKey.nameOf(ledger) + " cannot be written: " + obstacle);
    }
  }

  @Override
  public void close() {
    usersStopped = true;
    helpersStopped = true;
  }

  private void startTeller(NetworkHost host, RecordingClient client, List<Kind> kinds)
      throws IOException, InterruptedException {
    startTeller(host, client.name(), Teller.using(client.client()), kinds);
  }

  private void startTeller(NetworkHost host, String name, Teller.Desk desk, List<Kind> kinds)
      throws IOException, InterruptedException {
    SplittableRandom random = seeds.split();
    startUser(
        host, name, () -> callOnce(name, desk, kinds.get(random.nextInt(kinds.size())), random));
  }

  private void useUntilKilled(TellerProcess process, SplittableRandom random)
      throws IOException, InterruptedException {
    String name = "killed" + (judge.total(Tally.CLIENTS_KILLED) + 1);
    long endNs =
        checkLog.nowNs() + settings.leases(random.nextDouble(KILLED_CLIENT_LIFE)).toNanos();
    do {
      if (usersStopped) {
        return;
      }
      if (checkLog.nowNs() > endNs) {
        process.doom();
      }
      callOnce(name, process, random.nextBoolean() ? Kind.TRANSFER : Kind.ANNOTATE, random);
    } while (!process.wasKilled());
    judge.count(Tally.CLIENTS_KILLED);
  }

  private void callOnce(String client, Teller.Desk desk, Kind kind, SplittableRandom random)
      throws IOException, InterruptedException {
    int ledger = judge.begin();
    judge.end(
        ledger,
        call(
            client,
            desk,
            new Teller.Order(kind, ledger, calls.incrementAndGet(), random.nextLong())));
    pause(random.nextDouble(2 * MEAN_PAUSE));
  }

  private LedgerCall call(String client, Teller.Desk desk, Teller.Order order) throws IOException {
    AtomicReference<Teller.Draft> last = new AtomicReference<>(Teller.Draft.NOTHING);
    long startNs = checkLog.nowNs();
    Outcome outcome = desk.perform(order, last::set);
    long endNs = checkLog.nowNs();
    Teller.Draft draft = requireNonNull(last.get());
    judge.count(
        switch (outcome) {
          case FAILED -> Tally.FAILED;
          case UNKNOWN -> Tally.UNKNOWN;
          default ->
              !order.kind().isTransaction()
                  ? Tally.PLAIN
                  : draft.writes().isEmpty() ? Tally.READ_ONLY : Tally.COMMITTED;
        });
    return new LedgerCall(
        client, Spelling.of(order.kind()), outcome, startNs, endNs, draft.reads(), draft.writes());
  }

  /** If the watch has missed a closing change, it gives the next try's, and the gap is judged. */
  private void closeNext() throws IOException, InterruptedException {
    judge.judgeClosed();
    if (!judge.canCloseNext()) {
      obstacle = "a call on it has outlasted its time-out.";
      NANOSECONDS.sleep(settings.leases(MEAN_PAUSE).toNanos());
      return;
    }
    int ledger = judge.closed();
    obstacle = "no transaction on all of its keys commits, so one of them may be locked.";
    LedgerCall closing =
        call(
            "closer",
            Teller.using(closer),
            new Teller.Order(Kind.CLOSE, ledger, calls.incrementAndGet(), ledger));
    judge.add(ledger, closing);
    long endNs = checkLog.nowNs() + settings.leases(WATCH_PATIENCE).toNanos();
    while (closing.isDone() && !judge.closeNext(closing) && checkLog.nowNs() < endNs) {
      obstacle = "the watch has not given its last changes.";
      NANOSECONDS.sleep(settings.leases(MEAN_PAUSE).toNanos());
    }
  }

  /** Writes each key's value back to it, which a key that was left locked would prevent. */
  private boolean rewrite(int ledger) {
    long startNs = checkLog.nowNs();
    try {
      List<LedgerAccess> reads =
          closer.transact(
              transaction ->
                  LedgerKey.allOf(ledger).stream().map(key -> rewrite(transaction, key)).toList());
      judge.addReads(
          new LedgerCall(
              "closer", "last read", Outcome.YES, startNs, checkLog.nowNs(), reads, List.of()));
      return true;
    } catch (UnavailableException | OutcomeUnknownException e) {
      obstacle = String.valueOf(e.getMessage());
      return false;
    }
  }

  private static LedgerAccess rewrite(Transaction transaction, LedgerKey key) {
    byte[] value = transaction.get(key.bytes());
    if (value != null) {
      transaction.put(key.bytes(), value);
    }
    return new LedgerAccess(key, LedgerValue.parse(value), 0);
  }

  private Thread start(String name, Round round, BooleanSupplier stopped) {
    Thread thread =
        Threads.daemon(
            "baton-check-" + name,
            () -> {
              try {
                while (!stopped.getAsBoolean()) {
                  round.run();
                }
              } catch (Exception | AssertionError | OutOfMemoryError e) {
                // Once the load is closed, so are its clients.
                if (!helpersStopped) {
                  checkLog.fail("No fault explains that the ledgers' client " + name + " met " + e);
                }
              }
            });
    thread.start();
    return thread;
  }

  private void await(List<Thread> threads) throws CheckFailure, IOException, InterruptedException {
    checkLog.await(
        () -> threads.stream().noneMatch(Thread::isAlive),
        () -> "a call on a ledger has outlasted its time-out.");
  }
}
