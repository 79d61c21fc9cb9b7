package io.batonkv.loadgen.bench;

import static java.util.stream.Collectors.joining;

import io.batonkv.client.BatonClient;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.schedule.Gate;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A plan, and where and how to carry it out.
 *
 * @param workload the name to report
 * @param nodes empty when the run has a node of its own, or aims at a peer
 * @param ownNode null when it has not
 * @param model null on a real fabric
 * @param replayEntries the size of the cache to replay real posts through, or {@link #NO_REPLAY}
 * @param emulatedHost whether the machine itself is emulated, which no fabric's timings survive
 */
public record RunSettings(
    String workload,
    Plan plan,
    Schedule schedule,
    int threads,
    List<InetSocketAddress> nodes,
    String fabric,
    Credentials credentials,
    Duration timeout,
    @Nullable NodeSettings ownNode,
    @Nullable ModelSettings model,
    int replayEntries,
    boolean emulatedHost,
    ClientSettings clientSettings) {
  public static final int NO_REPLAY = 0;

  /**
   * A client remembers where in the region it found large values, at 16 bytes a place. One process
   * here stands in for thousands, so its clients share this many places.
   */
  private static final int PLACES_IN_ALL = 1 << 22;

  private static final int PLACES_PER_LINK = 1 << 16;

  public RunSettings with(long seed, @Nullable NodeSettings node) {
    return new RunSettings(
        workload,
        plan.withSeed(seed),
        schedule,
        threads,
        nodes,
        fabric,
        credentials,
        timeout,
        node,
        model,
        replayEntries,
        emulatedHost,
        clientSettings);
  }

  DialSettings dialling(int links) {
    return new DialSettings(fabric, credentials, timeout, links, clientSettings.rdmaAddresses());
  }

  /** A public client, for exactly that fabric. */
  BatonClient.Builder client(List<InetSocketAddress> seeds, String chosenFabric) {
    BatonClient.Builder builder = BatonClient.builder().fabric(chosenFabric).timeout(timeout);
    clientSettings.security().applyTo(builder);
    List<InetAddress> local = clientSettings.rdmaAddresses();
    if (!local.isEmpty()) {
      builder.rdmaAddresses(local.stream().map(InetAddress::getHostAddress).collect(joining(",")));
    }
    return builder.nodes(seeds.stream().map(Endpoints::describe).collect(joining(",")));
  }

  SessionSettings session(Gate.Factory gates) {
    int places = Math.min(PLACES_PER_LINK, PLACES_IN_ALL / plan.clients());
    return new SessionSettings(timeout, Integer.highestOneBit(places), gates);
  }

  Result.Setup setup(Route route) {
    PeerAddress peer = clientSettings.peer();
    return new Result.Setup(
        route.fabric(),
        route.reason(),
        figure(route),
        workload,
        plan.mix().describe(),
        Spelling.of(plan.distribution()),
        plan.keys(),
        plan.valueBytes(),
        plan.clients(),
        plan.depth(),
        schedule.label(),
        ownNode != null && schedule.grantsTurns() ? ownNode.schedule().maxWait().toNanos() : 0,
        plan.verify(),
        peer == null ? Result.Setup.BATON : peer.kind().label(),
        clientSettings.blocking(),
        plan.thinkNs());
  }

  private Figure figure(Route route) {
    if (model != null) {
      return Figure.MODELLED;
    }
    return route.emulated() || emulatedHost ? Figure.EMULATED : Figure.MEASURED;
  }
}
