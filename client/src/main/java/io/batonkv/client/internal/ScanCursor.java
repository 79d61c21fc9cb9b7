package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;

/**
 * Where a scan has got to in each shard. A position and its mark mean the same on every node, so a
 * shard goes on from them wherever it has moved.
 *
 * <p>Shards at one position are asked for together. A reply covers those that one worker serves,
 * which from then on are a group of their own, so the cursor needs no map. The groups take turns,
 * which spreads the pages over the nodes.
 */
public final class ScanCursor {
  @SuppressWarnings("ArrayRecordComponent") // Never compared, and never handed out.
  private record Group(BitSet shards, long position, byte[] mark) {}

  private final byte[] prefix;

  /** No shard is in two, and one that is in none is finished. */
  private final Queue<Group> groups = new ArrayDeque<>();

  public ScanCursor(byte[] prefix) {
    this.prefix = prefix;
    BitSet all = new BitSet();
    all.set(0, Shards.COUNT);
    groups.add(new Group(all, ScanPage.FIRST, new byte[0]));
  }

  public boolean isAtEnd() {
    return groups.isEmpty();
  }

  /** Sets the call up to fetch the next page. */
  public void prepare(Call call) {
    Group group = groups.element();
    ByteBuffer value = ByteBuffer.allocate(ShardSet.BYTES + group.mark.length);
    value.put(ShardSet.put(value, 0, group.shards), group.mark);
    call.prepare(Operation.SCAN, group.position, 0).key(prefix).value(value);
  }

  /** Visits the page that the call fetched, from within its listener, and moves past it. */
  public void advance(Call call, ScanPage.Visitor visitor) throws ProtocolException {
    Group asked = groups.element();
    if (call.valueLength() < ShardSet.BYTES || call.number() < ScanPage.END) {
      throw new ProtocolException("a scan's page with no shards or no position");
    }
    BitSet covered = ShardSet.read(call.valueBuffer(), call.valueOffset());
    BitSet rest = (BitSet) asked.shards.clone();
    rest.andNot(covered);
    if (covered.isEmpty()
        || rest.cardinality() + covered.cardinality() != asked.shards.cardinality()) {
      throw new ProtocolException("a scan's page of other shards than were asked for");
    }
    byte[] mark =
        ScanPage.read(
            call.valueBuffer(),
            call.valueOffset() + ShardSet.BYTES,
            call.valueLength() - ShardSet.BYTES,
            visitor);
    groups.remove();
    if (!rest.isEmpty()) {
      groups.add(new Group(rest, asked.position, asked.mark));
    }
    if (call.number() != ScanPage.END) {
      groups.add(new Group(covered, call.number(), mark));
    }
  }
}
