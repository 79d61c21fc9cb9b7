package io.batonkv.client.internal;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.RegionMapping;
import org.jspecify.annotations.Nullable;

/**
 * Which shards can be read by loads from this process, and where. The session's loop writes it, and
 * any thread reads it. What it says may be out of date: leases and seals make a read safe, not
 * this.
 */
final class MappedRegions {
  /** A node's region, as one of its links has it mapped. */
  record Mapped(RegionMapping mapping, RegionLayout layout, ReadLease lease, ReadTally reads) {}

  /** By shard. Never changed once it is published. */
  static final class Table {
    final RoutingTable routes;
    final @Nullable Mapped[] primaries = new Mapped[Shards.COUNT];

    private Table(RoutingTable routes) {
      this.routes = routes;
    }
  }

  final ReadBuffers buffers = new ReadBuffers();

  private volatile @Nullable Table table;

  /** Null while no link has a mapping. */
  @Nullable Table table() {
    return table;
  }

  void update(RoutingTable routes, NodeConnections connections) {
    if (connections.links().stream().allMatch(link -> link.mapped == null)) {
      clear();
      return;
    }
    Table next = new Table(routes);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      NodeLink link = connections.linkTo(shard);
      next.primaries[shard] = link == null ? null : link.mapped;
    }
    table = next;
  }

  void clear() {
    table = null;
  }
}
