package io.batonkv.server.engine;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;

/**
 * Takes a worker's {@link ShardMessage}s to their shards' primaries: itself, another worker of its
 * node, or another node. Whichever it is, the answer runs later, as a task of its own on the
 * sender's loop, so the sender is never in the middle of anything.
 */
final class ShardRouter {
  private static final int TASKS_PER_POLL = 256;

  private final Loop loop;
  private final int worker;
  private final int workers;
  private final WritePipeline pipeline;
  private final BiConsumer<ShardMessage, Answer> receiver;
  private final Queue<Runnable> tasks = new ArrayDeque<>();
  private final Deferred runTasks = new Deferred(this::runTasks);

  /** From other workers. Their limits on commits bound it. */
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();

  /** By worker: wakes it once at the end of this pass. */
  private final Deferred[] wakeUps;

  private IntFunction<ShardRouter> routers =
      other -> {
        throw new IllegalStateException("the workers are not connected");
      };
  private volatile Runnable wake = () -> {};

  ShardRouter(
      Loop loop,
      int worker,
      int workers,
      WritePipeline pipeline,
      BiConsumer<ShardMessage, Answer> receiver) {
    this.loop = loop;
    this.worker = worker;
    this.workers = workers;
    this.pipeline = pipeline;
    this.receiver = receiver;
    wakeUps = new Deferred[workers];
    Arrays.setAll(wakeUps, other -> new Deferred(() -> routers.apply(other).wake.run()));
  }

  void connect(IntFunction<ShardRouter> routers, Runnable wake) {
    this.routers = routers;
    this.wake = wake;
  }

  boolean isOwn(int shard) {
    return WorkerState.ownerOf(shard, workers) == worker;
  }

  void send(ShardMessage message, Answer answer) {
    Answer later = later(answer);
    if (pipeline.copies().sendToPrimary(message, later)) {
      return;
    }
    if (isOwn(message.shard())) {
      receiver.accept(message, later);
      return;
    }
    ShardRouter owner = routers.apply(WorkerState.ownerOf(message.shard(), workers));
    Answer back = (status, number) -> owner.pass(this, () -> answer.accept(status, number));
    pass(owner, () -> owner.receiver.accept(message, back));
  }

  /** The same answer, but as a task of its own. */
  Answer later(Answer answer) {
    return (status, number) -> execute(() -> answer.accept(status, number));
  }

  /** Runs a task at the end of this pass. */
  void execute(Runnable task) {
    tasks.add(task);
    loop.defer(runTasks);
  }

  /** Once in each pass of the loop. Returns how much it did. */
  int poll() {
    int count = 0;
    for (; count < TASKS_PER_POLL && !inbox.isEmpty(); count++) {
      execute(inbox.remove());
    }
    return count;
  }

  private void pass(ShardRouter to, Runnable task) {
    to.inbox.add(task);
    loop.defer(wakeUps[to.worker]);
  }

  private void runTasks() {
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
      pipeline.appendIfDue();
    }
  }
}
