package io.batonkv.loadgen.compare;

import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Provenance;
import io.batonkv.server.config.Spelling;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The comparisons that can be asked for, each with the words above its table. */
public enum ComparisonCase {
  TCP(Cases::tcp, "50 links on tcp."),
  TLS(
      Cases::tls,
      "50 links on tcp, in TLS 1.3 with "
          + WireTap.CIPHER
          + ", as a relay has first seen on each store's wire. Baton also has a secret."),
  VALUES(
      Cases::values,
      "50 links on tcp, with larger values. Those of 64KiB have a fiftieth of the keys."),
  LINKS(Cases::links, "Many links on tcp, at depth 1."),
  SHM(
      Cases::shm,
      "Baton on shm and the peer on tcp. Baton's one caller uses the public blocking API."),
  SIZES(Cases::sizes, "One blocking caller on each fabric of one node, by the size of the value."),
  BUSY(
      Cases::busy,
      "One caller beside eight busy loops. Baton's uses the public blocking API. The peer is on tcp."),
  MEMORY(
      Cases::memory,
      "The whole process's resident memory, shared memory included, and its growth since it was empty. Read once."),
  ONE_SIDED(Cases::oneSided, "Verified GETs on shm, from a store that is 90% full."),
  RESTART(
      Cases::restart,
      "From the start of the process until it is ready, with its files in the page cache."),
  PAUSES(
      Cases::pauses,
      "One link on tcp at depth 64 grows a store, and then overwrites some of it. One round."),
  KEYS(Cases::keys, "Ten times the keys, chosen uniformly, on 50 tcp links at depth 16."),
  LOG(Cases::log, "What the log costs 50 links on tcp."),
  DISK(
      Cases::disk,
      "The length of a store's files under uniform overwrites, sampled 20 times a second."),
  IDLE(Cases::idle, "A node's user and system time, with links that make one GET a second in all."),
  REPLICAS(
      Cases::replicas,
      "50 tcp clients at depth 16, or one caller. Each store's servers share one host's cores and disk."
          + " Valkey and Redis do not wait for their replicas. A write and sync overwrites 4 KiB."),
  TRANSFERS(
      Cases::transfers,
      "Committed transfers between two uniformly chosen accounts, from 50 clients with one in flight each."
          + " The peers are on tcp. The total of the accounts is verified after each run."),
  DRIVER(Cases::driver, "Two load generators on the same peer, with 50 links and uniform keys.");

  private static final Set<ComparisonCase> BATON_ONLY = Set.of(SIZES, ONE_SIDED, KEYS, LOG, IDLE);

  private interface Body {
    void run(Cases cases) throws Exception;
  }

  @SuppressWarnings("ImmutableEnumChecker") // A reference to a method has no state.
  private final Body body;

  private final String description;

  ComparisonCase(Body body, String description) {
    this.body = body;
    this.description = description;
  }

  public static ComparisonCase parse(String text) {
    return Spelling.choose(text, List.of(values()));
  }

  /** Each policy gets new servers, so that none inherits another's memory or log. */
  public void run(CompareSettings settings, List<String> policies, Figure figure, RatioTable table)
      throws Exception {
    table.heading("### " + Spelling.of(this) + " (" + figure.label() + ")\n\n" + description);
    for (String fsync : policies) {
      try (Testbed testbed = new Testbed()) {
        body.run(new Cases(settings, fsync, testbed, table));
      }
    }
  }

  /** Prints what all the tables share. A program that is missing fails here, before any run. */
  public static void printSetup(
      List<ComparisonCase> cases, CompareSettings settings, Provenance provenance, PrintWriter out)
      throws Exception {
    List<String> lines = new ArrayList<>(provenance.lines());
    try (Testbed testbed = new Testbed()) {
      for (Peer peer : BATON_ONLY.containsAll(cases) ? List.<Peer>of() : settings.peers()) {
        lines.add("peer: " + version(testbed, peer.program));
      }
      if (cases.contains(REPLICAS) || cases.contains(TRANSFERS)) {
        String why = ReplicaComparison.whyNoEtcd(settings, testbed);
        lines.add(
            why == null
                ? "peer: " + version(testbed, EtcdCluster.PROGRAM)
                : "etcd is left out: " + why);
      }
      if (settings.baseline() != null) {
        lines.add(
            "baseline: " + version(testbed, Launchers.in(settings.baseline()).baton().get(0)));
      }
    }
    lines.add("disk: " + Files.getFileStore(Path.of(System.getProperty("java.io.tmpdir"))).type());
    lines.add("threads that serve, in each server: " + Testbed.SERVER_THREADS);
    lines.forEach(line -> out.println("- " + line));
  }

  private static String version(Testbed testbed, String program) throws Exception {
    try {
      return testbed.run(List.of(program, "--version")).lines().findFirst().orElse("");
    } catch (IOException e) {
      throw new IOException("the comparison needs " + program + ": " + e.getMessage(), e);
    }
  }
}
