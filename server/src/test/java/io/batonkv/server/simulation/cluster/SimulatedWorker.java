package io.batonkv.server.simulation.cluster;

import io.batonkv.protocol.access.Rights;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.server.replication.Replicator;
import io.batonkv.server.serve.Worker;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.schedule.Window;

/** One worker, wired as {@code WorkerPool} wires it. */
final class SimulatedWorker {
  final SimulatedThread thread;
  final Store store;
  final Log log;
  private final Worker worker;
  private final Window window;

  /** Null while the node is alone. */
  Replicator replicator;

  SimulatedWorker(SimulatedThread thread, Store store, Log log, Worker worker, Window window) {
    this.thread = thread;
    this.store = store;
    this.log = log;
    this.worker = worker;
    this.window = window;
  }

  WorkerState contents() {
    return store.replica().contents();
  }

  void accept(Link link, boolean fromClient) {
    if (fromClient) {
      worker.serve(link, Rights.ALL, window, null, () -> {});
    } else {
      replicator.accept(link);
    }
  }
}
