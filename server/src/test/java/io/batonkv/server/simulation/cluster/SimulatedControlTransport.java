package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;

import io.batonkv.server.cluster.ControlTransport;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** One node's control calls. Each way of each call is delayed or lost on its own. */
record SimulatedControlTransport(World world, int from, SimulatedThread thread)
    implements ControlTransport {
  @Override
  public CompletableFuture<byte[]> call(long node, byte[] request) {
    CompletableFuture<byte[]> reply = world.events.future();
    Timer deadline = new Timer(() -> reply.completeExceptionally(new IOException("no answer")));
    thread.loop.schedule(deadline, thread.loop.nowNs() + LEASE_NS);
    Consumer<byte[]> finish =
        answer ->
            thread.execute(
                () -> {
                  thread.loop.cancel(deadline);
                  if (answer == null) {
                    reply.completeExceptionally(new IOException("refused"));
                  } else {
                    reply.complete(answer);
                  }
                });
    Machine machine = world.machineOf(node);
    int to = machine.place;
    if (world.network.rejects(from, to)) {
      finish.accept(null);
      return reply;
    } else if (world.events.nowNs() < world.network.callsBlockedUntilNs(from, to)) {
      return reply;
    }
    carry(
        from,
        to,
        () -> {
          SimulatedMember callee = machine.member();
          if (callee != null && callee.self.id() == node) {
            callee.handle(request, answer -> carry(to, from, () -> finish.accept(answer)));
          } else if (!machine.isSilent()) {
            carry(to, from, () -> finish.accept(null));
          }
        });
    return reply;
  }

  private void carry(int source, int target, Runnable arrival) {
    if (source == target) {
      arrival.run();
    } else if (world.network.carries(source, target) && !world.network.isHitByStorm()) {
      world.events.after(world.network.controlLatencyNs(), arrival);
    }
  }
}
