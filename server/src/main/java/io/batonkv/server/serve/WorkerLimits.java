package io.batonkv.server.serve;

import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.rpc.BufferBudget;
import java.util.concurrent.Executor;

/**
 * What a worker allows its links.
 *
 * @param budget shared by the node's workers
 * @param thread runs a task on the worker's loop, for any other thread
 * @param idleTimeoutNs zero to close no link for being idle
 */
public record WorkerLimits(
    BufferBudget budget, Executor thread, long idleTimeoutNs, Batching batching) {
  /** Nothing ever waits, so nothing is run for another thread. */
  public static WorkerLimits unlimited(Batching batching) {
    return new WorkerLimits(BufferBudget.unlimited(), Runnable::run, 0, batching);
  }
}
