package io.batonkv.server.serve;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.server.cluster.ClusterHealth;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.stats.BackupLag;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.server.stats.SlowLog;
import io.batonkv.server.stats.TimeHistogram;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.Scheduler;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** Gauges that sum the workers' own counts when they are read, so serving never touches them. */
final class NodeMetrics {
  private NodeMetrics() {}

  static void register(
      Gauges gauges, WorkerPool workers, NodeStorage storage, Membership membership) {
    registerRequests(gauges, workers);
    registerHits(gauges, workers);
    registerTimes(gauges, workers.stats());
    registerLinks(gauges, workers);
    registerPool(gauges, workers.budget());
    registerData(gauges, workers, storage);
    registerJournals(gauges, storage.journals());
    registerRails(gauges, workers);
    registerCluster(gauges, membership);
  }

  private static void registerRequests(Gauges gauges, WorkerPool workers) {
    Map.ofEntries(
            Map.entry("get", WorkerCounters.Event.REQUESTS_GET),
            Map.entry("put", WorkerCounters.Event.REQUESTS_PUT),
            Map.entry("delete", WorkerCounters.Event.REQUESTS_DELETE),
            Map.entry("increment", WorkerCounters.Event.REQUESTS_INCREMENT),
            Map.entry("expire", WorkerCounters.Event.REQUESTS_EXPIRE),
            Map.entry("commit", WorkerCounters.Event.REQUESTS_COMMIT),
            Map.entry("validate", WorkerCounters.Event.REQUESTS_VALIDATE),
            Map.entry("reserve", WorkerCounters.Event.REQUESTS_RESERVE),
            Map.entry("scan", WorkerCounters.Event.REQUESTS_SCAN),
            Map.entry("range", WorkerCounters.Event.REQUESTS_RANGE),
            Map.entry("watch", WorkerCounters.Event.REQUESTS_WATCH),
            Map.entry("lease", WorkerCounters.Event.REQUESTS_LEASE),
            Map.entry("stripe", WorkerCounters.Event.REQUESTS_STRIPE))
        .forEach(
            (op, event) ->
                gauges
                    .labelled("requests", "op", op)
                    .count("", "RPCs served, which leaves out one-sided GETs", of(workers, event)));
    gauges.count(
        "requests.forwarded",
        "Requests that crossed to another worker",
        of(workers, WorkerCounters.Event.REQUESTS_FORWARDED));
    gauges.count(
        "requests.turned.away",
        "Requests for a shard that the node did not serve just then",
        of(workers, WorkerCounters.Event.REQUESTS_TURNED_AWAY));
    gauges.count(
        "writes.refused",
        "Writes refused for lack of room",
        of(workers, WorkerCounters.Event.WRITES_REFUSED));
    gauges.count(
        "writes.repeated",
        "Retries answered from the record of the first attempt",
        of(workers, WorkerCounters.Event.WRITES_REPEATED));
    gauges.count(
        "transactions.committed",
        "Transactions with writes that this node has coordinated and committed",
        of(workers, WorkerCounters.Event.TRANSACTIONS_COMMITTED));
    gauges.count(
        "transactions.conflicted",
        "Commits that failed on a conflict, and that their clients run again",
        of(workers, WorkerCounters.Event.TRANSACTIONS_CONFLICTED));
  }

  private static void registerHits(Gauges gauges, WorkerPool workers) {
    String hits = "GETs that found their key. Clients report the one-sided ones.";
    String misses = "GETs of absent keys. Clients report the one-sided ones.";
    Gauges rpc = gauges.labelled("gets", "path", "rpc");
    rpc.count("hits", hits, of(workers, WorkerCounters.Event.GETS_RPC_HITS));
    rpc.count("misses", misses, of(workers, WorkerCounters.Event.GETS_RPC_MISSES));
    Gauges oneSided = gauges.labelled("gets", "path", "one.sided");
    oneSided.count("hits", hits, of(workers, WorkerCounters.Event.GETS_ONE_SIDED_HITS));
    oneSided.count("misses", misses, of(workers, WorkerCounters.Event.GETS_ONE_SIDED_MISSES));
  }

  private static void registerTimes(Gauges gauges, NodeStats stats) {
    for (Operation operation : Operation.values()) {
      if (RequestMeter.isTimed(operation)) {
        gauges
            .labelled("latency", "op", Spelling.of(operation))
            .times(
                "micros", "From a request's arrival to its answer", stats.latency(operation)::read);
      }
    }
    gauges.count(
        "slow.requests",
        "Requests that went into the slow log",
        sum(stats.slowLogs(), SlowLog::requests));
    gauges.count(
        "slow.pauses",
        "Passes of a worker's loop that took --slow-after or longer",
        sum(stats.slowLogs(), SlowLog::pauses));
    Function<BackupLag, Gauges> group =
        backup -> gauges.labelled("replication", "backup", backup.address());
    stats.watchBackups(
        backup -> {
          Gauges own = group.apply(backup);
          own.times(
              "lag.micros",
              "From the sending of changes until the backup has logged them",
              backup.time()::read);
          own.level("behind", "Changes that the backup has yet to log", backup::behind);
        },
        backup -> group.apply(backup).remove("lag.micros", "behind"));
  }

  private static void registerLinks(Gauges gauges, WorkerPool workers) {
    LongSupplier opened = of(workers, WorkerCounters.Event.LINKS_OPENED);
    LongSupplier closed = of(workers, WorkerCounters.Event.LINKS_CLOSED);
    gauges.count(
        "datagrams.taken",
        "Datagrams taken from clients",
        of(workers, WorkerCounters.Event.DATAGRAMS_TAKEN));
    gauges.count(
        "datagrams.rejected",
        "Datagrams that were forged, damaged, repeated or very late",
        of(workers, WorkerCounters.Event.DATAGRAMS_REJECTED));
    gauges.count("links.opened", "Links of clients opened", opened);
    gauges.count("links.closed", "Links of clients closed", closed);
    // The closed are counted first, so that a link that comes and goes meanwhile cannot subtract.
    gauges.level("links.open", "Links of clients", () -> -closed.getAsLong() + opened.getAsLong());
    gauges.level("links.max", "--max-links", workers.limit()::maxLinks);
    gauges.count("links.refused", "Clients refused for --max-links", workers.limit()::refused);
    gauges.count(
        "links.malformed",
        "Links closed for a malformed message",
        of(workers, WorkerCounters.Event.LINKS_MALFORMED));
    gauges.count(
        "links.closed.idle",
        "Links closed for --idle-timeout",
        sum(workers.closures(), LinkClosures::idle));
    gauges.count(
        "links.closed.stalled",
        "Links closed for sitting on room in the pool",
        sum(workers.closures(), LinkClosures::stalled));
  }

  private static void registerPool(Gauges gauges, BufferBudget pool) {
    gauges.level("pool.max.bytes", "--buffer-pool", pool::sizeBytes);
    gauges.level("pool.used.bytes", "Room taken in the buffer pool", pool::usedBytes);
    gauges.level("pool.peak.bytes", "The most room ever taken in the pool", pool::peakBytes);
    gauges.level("pool.links.waiting", "Links that wait for the pool", pool::linksWaiting);
  }

  private static void registerData(Gauges gauges, WorkerPool workers, NodeStorage storage) {
    gauges.level(
        "entries.count",
        "Entries, in the shards that the node leads or backs up",
        sum(storage.contents(), each -> each.table().size()));
    gauges.count(
        "entries.expired",
        "Entries that expired",
        of(workers, WorkerCounters.Event.ENTRIES_EXPIRED));
    gauges.count(
        "entries.evicted",
        "Entries deleted to make room, for --when-full evict",
        of(workers, WorkerCounters.Event.ENTRIES_EVICTED));
    gauges.level(
        "data.used.bytes", "What counts towards --max-data", storage.capacity()::usedBytes);
    gauges.level(
        "data.index.bytes",
        "The part of that which is for the index that ranges use",
        storage.capacity()::indexBytes);
    gauges.level(
        "watch.history.bytes",
        "What is kept for watches and backups",
        () -> storage.contents().stream().mapToLong(each -> each.history().savedBytes()).sum());
    gauges.level("data.max.bytes", "--max-data", storage.capacity()::maxBytes);
    gauges.count(
        "region.evictions",
        "Entries pushed out of the region",
        () -> storage.contents().stream().mapToLong(each -> each.table().evictions()).sum());
    RegionMemory region = storage.contents().get(0).table().region().memory();
    gauges.level("region.bytes", "The memory that the region has taken", region::size);
    gauges.level(
        "entries.cold",
        "Entries that are in Chronicle Map, and so read by RPC",
        () -> storage.contents().stream().mapToLong(each -> each.table().coldSize()).sum());
  }

  private static void registerJournals(Gauges gauges, List<Journal> journals) {
    gauges.count("log.bytes", "Bytes written to the logs", sum(journals, Journal::logBytes));
    gauges.count("log.syncs", "Syncs of the logs", sum(journals, Journal::syncs));
    gauges.times("log.sync.micros", "The time of a sync", merge(journals, Journal::syncTimes));
    gauges.times(
        "log.write.micros",
        "The time of a write to a log, which holds its worker up",
        merge(journals, Journal::writeTimes));
    gauges.level(
        "disk.used.bytes", "The current snapshots and logs", sum(journals, Journal::filesBytes));
    gauges.count("snapshots.taken", "Snapshots finished", sum(journals, Journal::snapshotsTaken));
    gauges.level(
        "snapshots.running",
        "Snapshots under way",
        sum(journals, journal -> journal.isTakingSnapshot() ? 1 : 0));
  }

  private static void registerRails(Gauges gauges, WorkerPool workers) {
    List<Rails.Rail> rails = workers.rails().all();
    registerSchedule(
        gauges.labelled("schedule", "fabric", "rdma"),
        rails.stream().map(Rails.Rail::scheduler).toList());
    registerSchedule(gauges.labelled("schedule", "fabric", "tcp"), List.of(workers.tcp()));
    for (Rails.Rail rail : rails) {
      Gauges own = gauges.labelled("rails", "rail", String.valueOf(rail.number()));
      own.flag("up", "1 while the rail takes links", rail::isUp);
      own.level("links.open", "Links on the rail", rail::links);
      own.count("links.moved", "Links advised to leave the rail", rail::moves);
      own.level(
          "demand",
          "The work that the rail's links have in hand",
          () -> rail.demand(workers.nowNs()));
      registerSchedule(own, List.of(rail.scheduler()));
    }
  }

  private static void registerSchedule(Gauges gauges, List<Scheduler> all) {
    gauges.level(
        "window", "Links that may be active at once, or 0 for all", sum(all, Scheduler::window));
    gauges.level(
        "datagrams",
        "1 while light links send datagrams",
        sum(all, each -> each.usesDatagrams() ? 1 : 0));
    gauges.level(
        "hold.micros",
        "How long they may hold a call for others to join it",
        sum(all, Scheduler::holdMicros));
    gauges.level(
        "links.heavy",
        "Links that keep standing READs in any mode",
        sum(all, Scheduler::linksHeavy));
    gauges.count("turns", "Turns granted", sum(all, Scheduler::turns));
    gauges.count(
        "waited.micros", "The sum of the waits for turns", sum(all, Scheduler::waitedMicros));
    gauges.level("links.waiting", "Links that wait for a turn", sum(all, Scheduler::linksWaiting));
    gauges.level(
        "links.touched",
        "Links heard from in the latest second",
        sum(all, Scheduler::linksTouched));
  }

  private static void registerCluster(Gauges gauges, Membership node) {
    gauges.flag("lease.held", "1 while the node has its lease, or is alone", node::hasLease);
    gauges.count(
        "lease.lost", "Times that the node's lease ended before it had the next", node::leasesLost);
    gauges.level("map.version", "Of the node's latest map", () -> node.status().map().version());
    gauges.level(
        "cluster.nodes", "Members of the cluster", () -> node.status().map().members().size());
    gauges.level("cluster.nodes.up", "Members that are not down", () -> node.status().membersUp());
    gauges.level(
        "shards.led", "Shards of which the node is primary", () -> node.status().shardsLed());
    gauges.level(
        "shards.backed.up",
        "Other shards of which the node has a copy in sync",
        () -> node.status().shardsBackedUp());
    gauges.level(
        "cluster.shards.under.replicated",
        "Shards with fewer copies in sync than they should have",
        () -> ClusterHealth.underReplicated(node.status().map()));
    gauges.level(
        "cluster.shards.read.only",
        "Shards with fewer copies in sync than --min-in-sync",
        () -> ClusterHealth.readOnly(node.status().map()));
    gauges.level(
        "cluster.shards.leaderless",
        "Shards that wait for a node that is down",
        () -> ClusterHealth.leaderless(node.status().map()));
    gauges.level(
        "cluster.failures.tolerated",
        "How many more nodes may fail with every key still served",
        () -> node.hasLease() ? ClusterHealth.failuresTolerated(node.status().map()) : 0);
  }

  private static LongSupplier of(WorkerPool workers, WorkerCounters.Event event) {
    return () -> workers.count(event);
  }

  private static <T> LongSupplier sum(List<T> parts, ToLongFunction<T> count) {
    return () -> parts.stream().mapToLong(count).sum();
  }

  private static Supplier<TimeHistogram.Reading> merge(
      List<Journal> journals, Function<Journal, TimeHistogram.Reading> times) {
    return () ->
        journals.stream()
            .map(times)
            .reduce(TimeHistogram.Reading.EMPTY, TimeHistogram.Reading::plus);
  }
}
