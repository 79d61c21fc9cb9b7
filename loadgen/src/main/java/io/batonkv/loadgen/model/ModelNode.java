package io.batonkv.loadgen.model;

import io.batonkv.client.internal.cluster.Greeting;
import io.batonkv.server.worker.Worker;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Window;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A modelled node: one production worker behind one NIC. */
public final class ModelNode {
  private final Network network;
  private final Storage storage;
  private final Host host;
  private final Route route;
  private final Worker worker;
  private final Scheduler scheduler;
  private final Window window;

  ModelNode(
      String name,
      Network network,
      ModelSettings settings,
      ScheduleSettings schedule,
      Storage storage) {
    this.network = network;
    this.storage = storage;
    Cpu cpu =
        settings.nodeCpuNs() == ModelSettings.UNLIMITED_CPU
            ? null
            : new Cpu(network, settings.nodeCpuNs(), storage::requestsSoFar);
    host = new Host(name, new Nic(network, settings.nic()), cpu, storage.region.memory());
    route = new Route(name, Model.FABRIC, "it was asked for", false);
    List<Worker> team = new ArrayList<>();
    worker = new Worker(network.loop, () -> {}, storage.store, storage.tally, team, 1);
    team.add(worker);
    scheduler = new Scheduler(schedule);
    window = scheduler.addWorker(network.loop, task -> network.loop.defer(new Deferred(task)));
  }

  public Nic nic() {
    return host.nic();
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  Connection accept(Host client) {
    return accept(client, Greeting.alone(storage.region.layout()), null);
  }

  /** The handshake is not modelled: a link is there at once, and has cost nothing. */
  Connection accept(Host client, Greeting greeting, Strays.@Nullable Watch watch) {
    ModelLink link = new ModelLink(network, client, host);
    link.otherEnd().showTo(watch);
    worker.serve(link.otherEnd(), window);
    return new Connection(link, route, greeting.encode());
  }
}
