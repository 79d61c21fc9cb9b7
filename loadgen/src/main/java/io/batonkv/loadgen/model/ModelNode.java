package io.batonkv.loadgen.model;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Rails;
import io.batonkv.server.serve.Worker;
import io.batonkv.server.serve.WorkerLimits;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.schedule.Window;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A modelled node: one production worker behind one NIC for each rail. */
public final class ModelNode {
  private final ModelNetwork network;
  private final ModelStorage storage;
  private final ModelHost host;
  private final Route route;
  private final Worker worker;
  private final Rails rails;
  private final List<Window> windows;
  private final Set<ModelLink> links = new LinkedHashSet<>();
  private int up;
  private int nextRail;
  private boolean crowding;

  ModelNode(
      String name,
      ModelNetwork network,
      ModelSettings settings,
      NodeSettings node,
      ModelStorage storage) {
    this.network = network;
    this.storage = storage;
    Cpu cpu =
        settings.nodeCpuNs() == ModelSettings.UNLIMITED_CPU
            ? null
            : new Cpu(network, settings.nodeCpuNs(), storage::requestsSoFar);
    host = new ModelHost(name, Nic.forEachRail(network, settings), cpu, storage.region.memory());
    route = new Route(name, Model.FABRIC, "it was asked for", false);
    List<Worker> workers = new ArrayList<>();
    worker =
        new Worker(
            network.loop,
            () -> {},
            storage.store,
            storage.counters,
            workers,
            1,
            WorkerLimits.unlimited(node.batching()));
    workers.add(worker);
    up = (1 << settings.rails()) - 1;
    rails = new Rails(settings.rails(), () -> up, node.schedule(), node.stripeBytes());
    Executor later = task -> network.loop.defer(new Deferred(task));
    windows =
        rails.all().stream().map(rail -> rail.scheduler().addWorker(network.loop, later)).toList();
  }

  /** The first rail's NIC. */
  public Nic nic() {
    return host.nics().get(0);
  }

  public List<Nic> nics() {
    return host.nics();
  }

  public Rails rails() {
    return rails;
  }

  /** While this is set, clients that do not name a rail all get the first, and not each in turn. */
  public void crowd(boolean crowding) {
    this.crowding = crowding;
  }

  /** Ends the rail's links, and refuses new ones until {@link #restore}. */
  public void lose(int rail) {
    up &= ~(1 << rail);
    links.stream().filter(link -> link.rail() == rail).toList().forEach(ModelLink::sever);
  }

  public void restore(int rail) {
    up |= 1 << rail;
  }

  String name() {
    return host.name();
  }

  Connector connectorFrom(ModelHost client) {
    return connectorFrom(
        client,
        Greeting.alone(storage.region.layout().nonce(), new Roster(1, List.of())),
        () -> null);
  }

  /** The handshake is not modelled: a link is there at once, and has cost nothing. */
  Connector connectorFrom(
      ModelHost client, Greeting greeting, Supplier<ModelLink.@Nullable Observer> observer) {
    return new Connector() {
      @Override
      public CompletableFuture<Connection> connect() {
        return connect(chooseRail());
      }

      @Override
      public CompletableFuture<Connection> connect(int rail) {
        if ((up >> rail & 1) == 0) {
          return Connector.super.connect(rail);
        }
        ModelLink link = new ModelLink(network, rail, client, host);
        link.otherEnd().observe(observer.get());
        links.add(link);
        worker.serve(
            link.otherEnd(), windows.get(rail), rails.open(rail), () -> links.remove(link));
        return CompletableFuture.completedFuture(
            new Connection(link, route, greeting.encode(), windows.size() == 1 ? 0 : up));
      }
    };
  }

  private int chooseRail() {
    int rail = 0;
    for (int tries = 0; tries < windows.size() && !crowding; tries++) {
      rail = nextRail++ % windows.size();
      if (rails.all().get(rail).isUp()) {
        break;
      }
    }
    return rail;
  }
}
