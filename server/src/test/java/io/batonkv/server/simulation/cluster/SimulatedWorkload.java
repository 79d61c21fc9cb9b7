package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import java.util.ArrayList;
import java.util.List;

/** Keeps a few calls under way from each client. */
final class SimulatedWorkload {
  static final int CLIENTS = 3;

  private static final int CALLS_PER_CLIENT = 2;
  private static final int CROWD = 6;
  private static final List<Operation> MIX =
      List.of(
          Operation.GET,
          Operation.GET,
          Operation.GET,
          Operation.GET,
          Operation.PUT,
          Operation.PUT,
          Operation.DELETE,
          Operation.INCREMENT);

  private final World world;
  private final List<SimulatedClient> clients = new ArrayList<>();
  private long thinkNs = LEASE_NS / 4;
  private boolean stopped;

  SimulatedWorkload(World world) {
    this.world = world;
    world.onMap = this::crowd;
    for (int i = 0; i < CLIENTS; i++) {
      SimulatedClient client = new SimulatedClient(world, World.MACHINES + i);
      clients.add(client);
      for (int call = 0; call < CALLS_PER_CLIENT; call++) {
        next(client);
      }
      nextTransaction(client);
    }
  }

  /** The second of each finds nothing, and so leaves no record by which a late copy is known. */
  void deleteTwice() {
    SimulatedClient client = world.pick(clients);
    for (SimulatedKey key : world.keys) {
      client.call(key, Operation.DELETE, answered -> {});
      client.call(key, Operation.DELETE, answered -> {});
    }
  }

  void slowDown() {
    thinkNs = LEASE_NS;
  }

  void stop() {
    stopped = true;
  }

  boolean isIdle() {
    return clients.stream().allMatch(client -> client.pending() == 0);
  }

  /** Reads and then writes each key once more. Every call must be answered. */
  void probe() {
    SimulatedClient client = new SimulatedClient(world, World.MACHINES);
    clients.add(client);
    probeLedger(client, world.events.nowNs() + MILLISECONDS.toNanos(Limits.MAX_RESERVATION_MS));
    for (SimulatedKey key : world.keys) {
      client.call(
          key,
          Operation.GET,
          read ->
              client.call(
                  key,
                  Operation.PUT,
                  written ->
                      assertTrue(
                          read && written, () -> "a healthy cluster does not serve " + key)));
    }
  }

  void close() {
    clients.forEach(SimulatedClient::close);
  }

  private void next(SimulatedClient client) {
    long pauseNs = world.random.nextInt(3) == 0 ? 1 : world.random.nextLong(thinkNs);
    world.events.after(
        pauseNs,
        () -> {
          if (!stopped) {
            call(client, world.pick(world.keys), () -> next(client));
          }
        });
  }

  /** A client that has died may have left a reservation, which lapses by the given time. */
  private void probeLedger(SimulatedClient client, long freeByNs) {
    boolean mustCommit = world.events.nowNs() > freeByNs;
    client.run(
        world.ledger::runOnAll,
        committed -> {
          assertTrue(committed || !mustCommit, "a healthy cluster does not commit a transaction");
          if (!committed) {
            probeLedger(client, freeByNs);
          }
        });
  }

  private void nextTransaction(SimulatedClient client) {
    world.events.after(
        world.random.nextInt(3) == 0 ? 1 : world.random.nextLong(2 * thinkNs),
        () -> {
          if (stopped) {
            return;
          }
          client.run(world.ledger::runAny, answered -> nextTransaction(client));
          if (world.random.nextInt(20) == 0) {
            // The client dies in the middle of it.
            world.events.after(world.random.nextLong(LEASE_NS / 100), client::restart);
          }
        });
  }

  /** Races are at the moments when a shard changes hands, so that is when its keys are busiest. */
  private void crowd(ClusterMap map) {
    for (SimulatedClient client : clients) {
      if (!stopped
          && client.pending() < 3 * CALLS_PER_CLIENT
          && map.shards().get(world.pick(world.ledger.keys).shard).revision() == map.version()) {
        client.run(world.ledger::runAny, answered -> {});
      }
    }
    for (SimulatedKey key : world.keys) {
      for (int i = 0; i < CROWD && map.shards().get(key.shard).revision() == map.version(); i++) {
        SimulatedClient client = clients.get(world.random.nextInt(CLIENTS));
        world.events.after(
            world.random.nextLong(LEASE_NS >> world.random.nextInt(2, 8)),
            () -> {
              if (!stopped && client.pending() < 3 * CALLS_PER_CLIENT) {
                call(client, key, () -> {});
              }
            });
      }
    }
  }

  private void call(SimulatedClient client, SimulatedKey key, Runnable then) {
    long startNs = world.events.nowNs();
    client.call(
        key,
        world.pick(MIX),
        answered -> {
          // A writer's next write would hide a late copy of this one, so some clients make none.
          if (answered
              && world.events.nowNs() - startNs > LEASE_NS / 2
              && world.random.nextInt(3) == 0) {
            client.restart();
          }
          then.run();
        });
  }
}
