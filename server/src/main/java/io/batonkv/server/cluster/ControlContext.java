package io.batonkv.server.cluster;

import io.batonkv.server.raft.Register;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a node's control plane runs on.
 *
 * @param executor runs a task on the loop, from any thread
 * @param ratis gives the register, which is another one after the cluster has been recovered
 * @param self the node's id
 */
public record ControlContext(
    Loop loop,
    Executor executor,
    Supplier<Register> ratis,
    ControlTransport transport,
    long self,
    ClusterClock clock) {
  Register register() {
    return ratis.get();
  }

  /** Runs the action on the loop, with null if the future failed. */
  <T> void whenDone(CompletableFuture<T> future, Consumer<@Nullable T> action) {
    AsyncSteps.whenDone(
        future,
        value -> executor.execute(() -> action.accept(value)),
        failure -> executor.execute(() -> action.accept(null)));
  }
}
