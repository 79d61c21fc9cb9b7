package io.batonkv.loadgen.model;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Roster;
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

/** A modelled node: production workers, each on a core of its own, behind one NIC for each rail. */
public final class ModelNode {
  /** What a worker has of its own. Its windows are by rail. */
  private record Seat(Worker worker, ModelHost host, List<Window> windows) {}

  private final String name;
  private final ModelNetwork network;
  private final ModelStorage storage;
  private final List<Nic> nics;
  private final Route route;
  private final Rails rails;
  private final List<Worker> workers = new ArrayList<>();
  private final List<Seat> seats = new ArrayList<>();
  private final Set<ModelLink> links = new LinkedHashSet<>();
  private final int[] linksMadeByRail;
  private int up;
  private int nextRail;
  private boolean crowding;

  ModelNode(String name, Model model) {
    this.name = name;
    network = model.network;
    storage = model.storage;
    nics = Nic.forEachRail(network, model.settings);
    route = new Route(name, Model.FABRIC, "it was asked for", false);
    linksMadeByRail = new int[nics.size()];
    up = (1 << nics.size()) - 1;
    rails = new Rails(nics.size(), () -> up, model.node.schedule(), model.node.stripeBytes());
    storage.parts.forEach(part -> addWorker(model, part));
  }

  private void addWorker(Model model, ModelStorage.Part part) {
    int index = workers.size();
    Cpu cpu =
        new Cpu(
            network,
            model.settings.nodeCpuNs(),
            network.pauses(model.settings.noise().workerPauseNs()),
            part::newRequests,
            () -> workers.get(index).poll());
    Worker worker =
        new Worker(
            network.loop,
            cpu::wake,
            part.store,
            part.counters,
            workers,
            storage.parts.size(),
            WorkerLimits.unlimited(model.node.batching()));
    workers.add(worker);
    Executor later = task -> network.loop.defer(new Deferred(task));
    seats.add(
        new Seat(
            worker,
            new ModelHost(name, nics, model.portsOn(nics), cpu, storage.region.memory()),
            rails.all().stream()
                .map(rail -> rail.scheduler().addWorker(network.loop, later))
                .toList()));
  }

  /** The first rail's NIC. */
  public Nic nic() {
    return nics.get(0);
  }

  public List<Nic> nics() {
    return nics;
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
    return name;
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
        Seat seat = seats.get(linksMadeByRail[rail]++ % seats.size());
        ModelLink link = new ModelLink(network, rail, client, seat.host);
        link.otherEnd().observe(observer.get());
        links.add(link);
        seat.worker.serve(
            link.otherEnd(),
            Rights.ALL,
            seat.windows.get(rail),
            rails.open(rail),
            () -> links.remove(link));
        return CompletableFuture.completedFuture(
            new Connection(link, route, greeting.encode(), nics.size() == 1 ? 0 : up));
      }
    };
  }

  private int chooseRail() {
    int rail = 0;
    for (int tries = 0; tries < nics.size() && !crowding; tries++) {
      rail = nextRail++ % nics.size();
      if (rails.all().get(rail).isUp()) {
        break;
      }
    }
    return rail;
  }
}
