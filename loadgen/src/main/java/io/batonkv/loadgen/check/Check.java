package io.batonkv.loadgen.check;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.bench.Teardown;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** One check from start to end: form a cluster, load it under faults, heal it, read everything. */
public final class Check {
  private static final int KEYS = 8;

  /** On rdma each key has a client of its own too, and a client costs a device's resources. */
  private static final int RDMA_KEYS = 4;

  /**
   * Time-outs, in leases. The short one makes unknown outcomes. The long one spans even a slow
   * failover, so that writes are repeated at the new primary.
   */
  private static final int SHORT_TIMEOUT_LEASES = 3;

  private static final int LONG_TIMEOUT_LEASES = 30;

  /** It spans most failovers, and then the client tries another node. */
  private static final int RESP_TIMEOUT_LEASES = 8;

  /**
   * A check proves nothing unless this share of the calls it had time for are successful writes.
   */
  private static final double MIN_WRITE_SHARE = 0.005;

  // The mean pauses of the probes, in leases.
  private static final double RANGE_PAUSE = 0.6;
  private static final double BACKUP_PAUSE = 12;

  private final CheckSettings settings;
  private final Teardown teardown;
  private final Evidence evidence;
  private final CheckLog checkLog;
  private final NamespaceNetwork network;
  private final CheckCluster cluster;
  private final Judge judge;
  private final LedgerJudge ledgerJudge;
  private final SplittableRandom random;
  private final List<RespCaller> respCallers = new ArrayList<>();
  private @Nullable Nemesis nemesis;
  private String summary = "";
  private boolean passed;

  private Check(CheckSettings settings, Teardown teardown, PrintWriter progress) throws Exception {
    this.settings = settings;
    this.teardown = teardown;
    random = new SplittableRandom(settings.seed());
    evidence = teardown.open(() -> new Evidence(settings.keep()));
    Path directory = evidence.directory();
    CheckLog events = new CheckLog(progress, settings.waitLimit());
    NamespaceNetwork hosts = teardown.open(NamespaceNetwork::new);
    checkLog = events;
    network = hosts;
    Path exported = settings.history();
    JsonHistory export = exported == null ? null : teardown.open(() -> new JsonHistory(exported));
    judge = teardown.open(() -> new Judge(directory.resolve("history.gz"), export, events));
    ledgerJudge = teardown.open(() -> new LedgerJudge(directory.resolve("ledgers.gz"), events));
    PowerSupply power =
        settings.uses(Fault.POWER::equals) ? teardown.open(() -> new PowerSupply(directory)) : null;
    FaultLibrary library =
        settings.uses(Fault::isPreloaded) ? teardown.open(FaultLibrary::new) : null;
    cluster =
        teardown.open(() -> new CheckCluster(settings, hosts, power, library, directory, events));
  }

  /** Returns whether it passed. However it ends, no process is left, and no file but evidence. */
  public static boolean execute(CheckSettings settings, PrintWriter out, PrintWriter progress)
      throws Exception {
    Check check;
    try (Teardown teardown = new Teardown()) {
      check = new Check(settings, teardown, progress);
      try {
        check.run();
      } catch (CheckFailure finding) {
        check.checkLog.fail(String.valueOf(finding.getMessage()));
      }
      // Not after a signal: Ctrl-C reaches the nodes too, and their exits then mean nothing.
      teardown.use(check::conclude);
    }
    out.print(check.summary);
    return check.passed;
  }

  private void run() throws Exception {
    cluster.start();
    cluster.awaitHealthy();
    int keys = settings.isRdma() ? RDMA_KEYS : KEYS;
    CheckLoad load =
        teardown.open(() -> new CheckLoad(keys, settings, random.split(), judge, checkLog));
    NetworkHost uncut = network.addUncutHost("c1");
    List<NetworkHost> clientHosts = List.of(network.addHost("c2"), network.addHost("c3"));
    LedgerLoad ledgers = startLedgers(uncut, clientHosts.get(0));
    RecordingClient last = connect("c1", uncut, SHORT_TIMEOUT_LEASES);
    load.addClients(last, last);
    startTellers(ledgers, uncut, last, last);
    for (NetworkHost host : clientHosts) {
      last = connect(host.toString(), host, LONG_TIMEOUT_LEASES);
      // A client's GET waits for its write of that key, and behind a cut that write hangs.
      RecordingClient reader =
          network.canCut() ? connect(host + "-reader", host, LONG_TIMEOUT_LEASES) : last;
      load.addClients(reader, last);
      startTellers(ledgers, host, reader, last);
    }
    if (settings.resp()) {
      startRespClients(load, ledgers, List.of(uncut, clientHosts.get(0), clientHosts.get(1)));
    }
    ClusterAccess access = cluster.access(cluster.first());
    Duration timeout = settings.leases(LONG_TIMEOUT_LEASES);
    ledgers.startKilledClients(uncut, access, timeout, evidence.directory());
    BackupProbe backups =
        new BackupProbe(
            access, timeout, evidence.directory().resolve("last.backup"), ledgerJudge, checkLog);
    ledgers.startProbe(uncut, "backup", BACKUP_PAUSE, backups::take);
    // A client that only READs one key hears of no new primary, so only its lease protects it.
    for (int slot = 0; settings.isOneSided() && slot < keys; slot++) {
      load.addReader(connect("reader" + (slot + 1), uncut, LONG_TIMEOUT_LEASES), slot);
    }
    FaultInjector injector =
        new FaultInjector(settings, cluster, network, clientHosts, load, checkLog, random.split());
    nemesis = new Nemesis(settings, cluster, injector, load, ledgers, checkLog, random.split());
    long startNs = checkLog.nowNs();
    load.start();
    try {
      nemesis.run();
      ledgers.finish(backups);
    } finally {
      ledgers.close();
      load.finish(settings.waitLimit());
    }
    long least = (long) (MIN_WRITE_SHARE * load.mostCallsIn(checkLog.nowNs() - startNs));
    if (judge.writes(Outcome.YES) <= least) {
      throw new CheckFailure(
          "Too few writes succeeded to show anything: it takes over " + least + ".");
    }
    checkLog.note("reading every key a last time");
    new LastReads(last, checkLog).submitTo(judge);
  }

  /** The watch begins before any ledger is written. */
  private LedgerLoad startLedgers(NetworkHost uncut, NetworkHost watcher) throws Exception {
    BatonClient closer = connect("closer", uncut, LONG_TIMEOUT_LEASES).client();
    BatonClient.Builder watchers =
        cluster.client(cluster.first()).timeout(settings.leases(LONG_TIMEOUT_LEASES));
    WatchProbe watch =
        teardown.open(
            () ->
                watcher.call(
                    () ->
                        new WatchProbe(
                            watchers, settings.leases(0.2), ledgerJudge, random.split())));
    LedgerLoad ledgers =
        teardown.open(
            () -> new LedgerLoad(settings, ledgerJudge, checkLog, random.split(), closer));
    ledgers.startWatching(watcher, watch);
    return ledgers;
  }

  private void startTellers(
      LedgerLoad ledgers, NetworkHost host, RecordingClient reader, RecordingClient writer)
      throws IOException, InterruptedException {
    ledgers.startTellers(host, reader, writer);
    RangeProbe ranges = new RangeProbe(reader, ledgerJudge, random.split());
    ledgers.startProbe(host, reader.name(), RANGE_PAUSE, ranges::read);
  }

  /** Each begins at a node of its own. */
  private void startRespClients(CheckLoad load, LedgerLoad ledgers, List<NetworkHost> hosts)
      throws Exception {
    Duration timeout = settings.leases(RESP_TIMEOUT_LEASES);
    for (int i = 0; i < hosts.size(); i++) {
      NetworkHost host = hosts.get(i);
      String name = host + "-resp";
      RespSocket socket = cluster.respClient(i, timeout);
      RespCaller caller =
          teardown.open(() -> host.call(() -> new RespCaller(name, socket, checkLog)));
      respCallers.add(caller);
      load.addClients(caller, caller);
      RespSocket tellers = cluster.respClient(i, timeout);
      ledgers.startRespTeller(host, name, teardown.open(() -> tellers));
    }
  }

  private RecordingClient connect(String name, NetworkHost host, int timeoutLeases)
      throws Exception {
    BatonClient.Builder builder =
        cluster.client(cluster.first()).timeout(settings.leases(timeoutLeases));
    List<BatonClient> connected = new ArrayList<>();
    List<String> refusal = new ArrayList<>(List.of(""));
    // A first connection may outlast a short time-out while classes load.
    checkLog.await(
        () -> {
          try {
            return connected.add(host.call(builder::connect));
          } catch (IOException e) {
            refusal.set(0, e.getMessage());
            return false;
          }
        },
        () -> "a client cannot connect to a healthy cluster: " + refusal.get(0));
    return teardown.open(() -> new RecordingClient(name, connected.get(0), checkLog));
  }

  private void conclude() {
    try {
      cluster.close();
      cluster.inspectLogs();
      List<String> findings = checkLog.findings();
      passed = findings.isEmpty();
      if (!passed) {
        evidence.keep();
      }
      summary =
          CheckSummary.of(
              settings,
              checkLog.nowNs(),
              findings,
              nemesis,
              judge,
              ledgerJudge,
              respCallers.stream().mapToLong(RespCaller::answered).sum(),
              evidence);
      Files.write(evidence.directory().resolve("faults.txt"), checkLog.events());
      Files.writeString(evidence.directory().resolve("summary.txt"), summary);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
