package io.batonkv.server;

import io.batonkv.server.cluster.Membership;
import io.batonkv.server.journal.Journal;
import io.batonkv.server.monitor.Gauges;
import io.batonkv.server.rail.Rails;
import io.batonkv.server.store.Tally;
import io.batonkv.server.worker.Closures;
import io.batonkv.transport.rpc.Budget;
import io.batonkv.transport.schedule.Scheduler;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;

/** Gauges that sum the workers' own counts when they are read, so serving never touches them. */
final class NodeMetrics {
  private NodeMetrics() {}

  static void register(Gauges gauges, Team team, Storage storage, Membership membership) {
    registerRequests(gauges, team);
    registerLinks(gauges, team);
    registerPool(gauges, team.budget());
    registerData(gauges, team, storage);
    registerJournals(gauges, storage.journals());
    registerRails(gauges, team);
    registerCluster(gauges, membership);
  }

  private static void registerRequests(Gauges gauges, Team team) {
    Map.of(
            "get", Tally.Event.REQUESTS_GET,
            "put", Tally.Event.REQUESTS_PUT,
            "delete", Tally.Event.REQUESTS_DELETE,
            "increment", Tally.Event.REQUESTS_INCREMENT,
            "scan", Tally.Event.REQUESTS_SCAN,
            "lease", Tally.Event.REQUESTS_LEASE,
            "stripe", Tally.Event.REQUESTS_STRIPE)
        .forEach(
            (op, event) ->
                gauges
                    .labelled("requests", "op", op)
                    .count("", "RPCs served, which leaves out one-sided GETs", of(team, event)));
    gauges.count(
        "requests.forwarded",
        "Requests that crossed to another worker",
        of(team, Tally.Event.REQUESTS_FORWARDED));
    gauges.count(
        "requests.turned.away",
        "Requests for a shard that the node did not serve just then",
        of(team, Tally.Event.REQUESTS_TURNED_AWAY));
    gauges.count(
        "writes.refused", "Writes refused for lack of room", of(team, Tally.Event.WRITES_REFUSED));
    gauges.count(
        "writes.repeated",
        "Retries answered from the record of the first attempt",
        of(team, Tally.Event.WRITES_REPEATED));
  }

  private static void registerLinks(Gauges gauges, Team team) {
    LongSupplier opened = of(team, Tally.Event.LINKS_OPENED);
    LongSupplier closed = of(team, Tally.Event.LINKS_CLOSED);
    gauges.count("links.opened", "Links of clients opened", opened);
    gauges.count("links.closed", "Links of clients closed", closed);
    // The closed are counted first, so that a link that comes and goes meanwhile cannot subtract.
    gauges.level("links.open", "Links of clients", () -> -closed.getAsLong() + opened.getAsLong());
    gauges.level("links.max", "--max-links", team.limit()::maxLinks);
    gauges.count("links.refused", "Clients refused for --max-links", team.limit()::refused);
    gauges.count(
        "links.malformed",
        "Links closed for a malformed message",
        of(team, Tally.Event.LINKS_MALFORMED));
    gauges.count(
        "links.closed.idle",
        "Links closed for --idle-timeout",
        sum(team.closures(), Closures::idle));
    gauges.count(
        "links.closed.stalled",
        "Links closed for sitting on room in the pool",
        sum(team.closures(), Closures::stalled));
  }

  private static void registerPool(Gauges gauges, Budget pool) {
    gauges.level("pool.max.bytes", "--buffer-pool", pool::sizeBytes);
    gauges.level("pool.used.bytes", "Room taken in the buffer pool", pool::usedBytes);
    gauges.level("pool.peak.bytes", "The most room ever taken in the pool", pool::peakBytes);
    gauges.level("pool.links.waiting", "Links that wait for the pool", pool::linksWaiting);
  }

  private static void registerData(Gauges gauges, Team team, Storage storage) {
    gauges.level(
        "entries.count",
        "Entries, in the shards that the node leads or backs up",
        sum(storage.contents(), each -> each.table().size()));
    gauges.count("entries.expired", "Entries that expired", of(team, Tally.Event.ENTRIES_EXPIRED));
    gauges.level(
        "data.used.bytes", "What counts towards --max-data", storage.capacity()::usedBytes);
    gauges.level("data.max.bytes", "--max-data", storage.capacity()::maxBytes);
    gauges.count(
        "region.evictions",
        "Entries pushed out of the region",
        of(team, Tally.Event.REGION_EVICTIONS));
  }

  private static void registerJournals(Gauges gauges, List<Journal> journals) {
    gauges.count("log.bytes", "Bytes written to the logs", sum(journals, Journal::logBytes));
    gauges.count("log.syncs", "Syncs of the logs", sum(journals, Journal::syncs));
    gauges.level(
        "disk.used.bytes", "The current snapshots and logs", sum(journals, Journal::filesBytes));
    gauges.count("snapshots.taken", "Snapshots finished", sum(journals, Journal::snapshotsTaken));
    gauges.level(
        "snapshots.running",
        "Snapshots under way",
        sum(journals, journal -> journal.isTakingSnapshot() ? 1 : 0));
  }

  private static void registerRails(Gauges gauges, Team team) {
    List<Rails.Rail> rails = team.rails().all();
    registerTurns(
        gauges.labelled("schedule", "fabric", "rdma"),
        rails.stream().map(Rails.Rail::scheduler).toList());
    registerTurns(gauges.labelled("schedule", "fabric", "tcp"), List.of(team.tcp()));
    for (Rails.Rail rail : rails) {
      Gauges own = gauges.labelled("rails", "rail", String.valueOf(rail.number()));
      own.flag("up", "1 while the rail takes links", rail::isUp);
      own.level("links.open", "Links on the rail", rail::links);
      own.count("links.moved", "Links advised to leave the rail", rail::moves);
      own.level(
          "demand", "The work that the rail's links have in hand", () -> rail.demand(team.nowNs()));
      registerTurns(own, List.of(rail.scheduler()));
    }
  }

  private static void registerTurns(Gauges gauges, List<Scheduler> all) {
    gauges.level(
        "window", "Links that may be active at once, or 0 for all", sum(all, Scheduler::window));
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
    gauges.level("map.version", "Of the node's latest map", () -> node.standing().map().version());
    gauges.level("cluster.nodes", "Members of the cluster", () -> node.standing().members());
    gauges.level(
        "cluster.nodes.up", "Members that are not down", () -> node.standing().membersUp());
    gauges.level(
        "shards.led", "Shards of which the node is primary", () -> node.standing().shardsLed());
    gauges.level(
        "shards.backed.up",
        "Other shards of which the node has a copy in sync",
        () -> node.standing().shardsBackedUp());
    gauges.level(
        "cluster.shards.under.replicated",
        "Shards with fewer copies in sync than they should have",
        () -> node.standing().shardsUnderReplicated());
    gauges.level(
        "cluster.shards.read.only",
        "Shards with fewer copies in sync than --min-in-sync",
        () -> node.standing().shardsReadOnly());
    gauges.level(
        "cluster.shards.leaderless",
        "Shards that wait for a node that is down",
        () -> node.standing().shardsLeaderless());
    gauges.level(
        "cluster.failures.tolerated",
        "How many more nodes may fail with every key still served",
        () -> node.hasLease() ? node.standing().failuresTolerated() : 0);
  }

  private static LongSupplier of(Team team, Tally.Event event) {
    return () -> team.count(event);
  }

  private static <T> LongSupplier sum(List<T> parts, ToLongFunction<T> count) {
    return () -> parts.stream().mapToLong(count).sum();
  }
}
