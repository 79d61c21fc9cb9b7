package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;

import io.batonkv.server.raft.Register;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** One process's view of the {@link SimulatedRaft} group. */
final class SimulatedRegister implements Register {
  private static final long TIMEOUT_NS = LEASE_NS / 2;

  final Machine machine;
  final long node;

  /** For so many ticks it has not heard from a leader. */
  int ticksUnled;

  private final World world;
  private long term = NONE;
  private long leader = NONE;
  private boolean closed;

  SimulatedRegister(World world, Machine machine, long node) {
    this.world = world;
    this.machine = machine;
    this.node = node;
  }

  boolean isRunning() {
    return !closed && !machine.isSilent() && !machine.member().isWithdrawn();
  }

  void lead(long newTerm) {
    ticksUnled = 0;
    term = newTerm;
    leader = node;
  }

  void follow(long other) {
    ticksUnled = 0;
    term = NONE;
    leader = other;
  }

  @Override
  public long leadingTerm() {
    return term;
  }

  @Override
  public long leader() {
    return leader;
  }

  @Override
  public CompletableFuture<Value> confirm(long claimed) {
    CompletableFuture<Value> result = world.events.future();
    later(
        () -> {
          if (world.raft.isInCharge(this, claimed)) {
            Value value = world.raft.value();
            later(() -> result.complete(value));
          } else {
            timeOut(result);
          }
        });
    return result;
  }

  @Override
  public CompletableFuture<Value> replace(long claimed, long expected, Value next) {
    CompletableFuture<Value> result = world.events.future();
    timeOut(result);
    later(
        () ->
            world.raft.append(
                this, claimed, expected, next, after -> later(() -> result.complete(after))));
    return result;
  }

  @Override
  public CompletableFuture<?> pin(long version, Set<Long> voters, long ns) {
    CompletableFuture<Boolean> result = world.events.future();
    later(
        () -> {
          if (world.raft.pin(this, version, voters, ns)) {
            later(() -> result.complete(true));
          } else {
            result.completeExceptionally(new IOException("too few voters promised"));
          }
        });
    return result;
  }

  @Override
  public Set<Long> voters() {
    return world.raft.voters();
  }

  @Override
  public CompletableFuture<?> setVoters(Set<Long> wanted) {
    CompletableFuture<Boolean> result = world.events.future();
    changeVoters(wanted, result);
    return result;
  }

  @Override
  public CompletableFuture<?> handOver(long successor) {
    CompletableFuture<Boolean> result = world.events.future();
    later(
        () -> {
          if (world.raft.isInCharge(this, term) && world.raft.elect(successor)) {
            follow(successor);
            result.complete(true);
          } else {
            timeOut(result);
          }
        });
    return result;
  }

  @Override
  public void campaign() {
    long followed = leader;
    later(
        () -> {
          if (leader == followed) {
            follow(NONE);
            world.raft.elect(node);
          }
        });
  }

  @Override
  public void close() {
    closed = true;
  }

  private void changeVoters(Set<Long> wanted, CompletableFuture<Boolean> result) {
    world.events.after(
        world.random.nextLong(LEASE_NS / 8),
        () -> {
          if (wanted.equals(voters())) {
            result.complete(true);
          } else if (!world.network.isHitByStorm() && world.raft.stepToward(this, wanted)) {
            changeVoters(wanted, result);
          } else {
            timeOut(result);
          }
        });
  }

  private void later(Runnable step) {
    world.events.after(world.network.controlLatencyNs(), step);
  }

  private void timeOut(CompletableFuture<?> result) {
    world.events.after(
        TIMEOUT_NS,
        () -> {
          if (!result.isDone()) {
            result.completeExceptionally(new IOException("no majority answered"));
          }
        });
  }
}
