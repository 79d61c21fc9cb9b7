package io.batonkv.loadgen.model;

import io.batonkv.client.internal.Session;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.connect.Connector;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Modelled nodes behind one map, which deals the shards out in turn and never changes. Nothing is
 * replicated. The nodes share a store, so any of them would answer for any key: what shows that
 * clients route is that {@link #misrouted} is zero.
 */
public final class ModelCluster {
  private static final long ID = 1;

  /** The shared region is sealed for the first epoch. */
  private static final long VERSION = ClusterMap.FIRST_VERSION;

  private final List<ModelNode> nodes;
  private final List<String> addresses = new ArrayList<>();
  private final RegionLayout layout;
  private final MisroutedRequests misrouted;
  private final Roster roster;
  private int clients;

  /** A model can have one cluster, since its one store gives out the map. */
  public ModelCluster(ScriptedModel model, int size) {
    nodes = Stream.generate(model::addNode).limit(size).toList();
    ModelStorage storage = model.storage;
    layout = storage.region.layout();
    misrouted = new MisroutedRequests(layout);
    List<Member> members = new ArrayList<>();
    for (int i = 0; i < nodes.size(); i++) {
      addresses.add(nodes.get(i).name());
      members.add(
          new Member(idOf(i), address(i), "", 1, 1, 1, 0, Member.State.UP, false, false, false));
    }
    List<Placement> shards = IntStream.range(0, Shards.COUNT).mapToObj(this::place).toList();
    ClusterMap map = new ClusterMap(ID, VERSION, 0, 0, 1, 1, members, shards);
    roster = Roster.of(map);
    storage.parts.forEach(part -> part.store.servingState().setMap(VERSION, MapFormat.encode(map)));
  }

  public List<ModelNode> nodes() {
    return nodes;
  }

  /** The requests and READs of buckets so far that came to a node other than their primary. */
  public long misrouted() {
    return misrouted.count();
  }

  /** The clients take the nodes in turn as their seed. */
  public Session connect(ModelClient client) {
    return client.connect(address(clients++ % nodes.size()), node -> connectorFrom(client, node));
  }

  String address(int node) {
    return addresses.get(node);
  }

  Connector connectorFrom(ModelClient client, String address) {
    int index = addresses.indexOf(address);
    return nodes
        .get(index)
        .connectorFrom(
            client.host,
            new Greeting(layout.nonce(), idOf(index), VERSION, roster),
            () -> misrouted.watch(shard -> primaryOf(shard) == index));
  }

  private Placement place(int shard) {
    long primary = idOf(primaryOf(shard));
    List<ShardCopy> copies = List.of(new ShardCopy(primary, ShardCopy.State.IN_SYNC));
    return new Placement(VERSION, VERSION, primary, Member.NONE, 1, copies);
  }

  private int primaryOf(int shard) {
    return shard % nodes.size();
  }

  private static long idOf(int node) {
    return node + 1L;
  }
}
