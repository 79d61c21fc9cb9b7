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
record SimulatedConnector(
    World world,
    int from,
    SimulatedThread thread,
    BooleanSupplier alive,
    String address,
    long node,
    int workerIndex)
    implements Connector {
  @Override
  public CompletableFuture<Connection> connect() {
    CompletableFuture<Connection> result = world.events.future();
    world.events.after(2 * world.network.latencyNs(), () -> arrive(result));
    return result;
  }

  private void arrive(CompletableFuture<Connection> result) {
    Machine machine = world.machineAt(address);
    SimulatedProcess target = machine.process();
    if (!alive.getAsBoolean()) {
      return;
    }
    if (!world.network.carriesCall(from, machine.place) || machine.isSilent()) {
      world.events.after(LEASE_NS, () -> refuse(result, DialException.Reason.UNREACHABLE));
    } else if (target == null) {
      refuse(result, DialException.Reason.UNREACHABLE);
    } else if (node != Member.NONE
        && (node != target.id() || workerIndex >= target.workers.size())) {
      refuse(result, DialException.Reason.STRANGER);
    } else {
      link(result, machine.place, target);
    }
  }

  private void link(CompletableFuture<Connection> result, int to, SimulatedProcess target) {
    boolean client = node == Member.NONE;
    SimulatedWorker worker =
        target.workers.get(client ? world.random.nextInt(target.workers.size()) : workerIndex);
    SimulatedLink near =
        SimulatedLink.connect(
            world, from, thread, to, worker.thread, client ? target.region.memory() : null);
    worker.thread.execute(() -> worker.accept(near.otherEnd(), client));
    Connection connection =
        new Connection(near, new Route(address, "simulated", "", true), target.greeting().encode());
    thread.execute(
        () -> {
          if (!result.complete(connection)) {
            near.close();
          }
        });
  }

  private void refuse(CompletableFuture<Connection> result, DialException.Reason reason) {
    thread.execute(
        () -> result.completeExceptionally(new DialException(reason, address + ": " + reason)));
  }
}
