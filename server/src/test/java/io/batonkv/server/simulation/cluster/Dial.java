package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;

import io.batonkv.protocol.map.Member;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Route;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * The handshake, for one loop and one destination.
 *
 * @param node the member that is meant, or {@link Member#NONE} from a client
 */
record Dial(
    World world,
    int from,
    SimulatedThread strand,
    BooleanSupplier alive,
    String address,
    long node,
    int worker)
    implements Connector {
  @Override
  public CompletableFuture<Connection> connect() {
    CompletableFuture<Connection> result = world.timeline.future();
    world.timeline.after(2 * world.network.latencyNs(), () -> arrive(result));
    return result;
  }

  private void arrive(CompletableFuture<Connection> result) {
    Machine machine = world.machineAt(address);
    SimulatedProcess target = machine.process();
    if (!alive.getAsBoolean()) {
      return;
    }
    if (!world.network.joins(from, machine.place) || machine.isSilent()) {
      world.timeline.after(LEASE_NS, () -> refuse(result, DialException.Reason.UNREACHABLE));
    } else if (target == null) {
      refuse(result, DialException.Reason.UNREACHABLE);
    } else if (node != Member.NONE && (node != target.id() || worker >= target.hands.size())) {
      refuse(result, DialException.Reason.STRANGER);
    } else {
      link(result, machine.place, target);
    }
  }

  private void link(CompletableFuture<Connection> result, int to, SimulatedProcess target) {
    boolean client = node == Member.NONE;
    SimulatedWorker hand =
        target.hands.get(client ? world.random.nextInt(target.hands.size()) : worker);
    Wire near =
        Wire.connect(world, from, strand, to, hand.strand, client ? target.region.memory() : null);
    hand.strand.execute(() -> hand.accept(near.otherEnd(), client));
    Connection connection =
        new Connection(near, new Route(address, "simulated", "", true), target.greeting().encode());
    strand.execute(
        () -> {
          if (!result.complete(connection)) {
            near.close();
          }
        });
  }

  private void refuse(CompletableFuture<Connection> result, DialException.Reason reason) {
    strand.execute(
        () -> result.completeExceptionally(new DialException(reason, address + ": " + reason)));
  }
}
