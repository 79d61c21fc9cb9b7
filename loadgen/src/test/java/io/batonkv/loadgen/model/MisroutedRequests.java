package io.batonkv.loadgen.model;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Counts what reaches a node for a shard that is not its own. It reads the wire, so that it takes
 * the word of neither end. A record's place names no shard, but a client learns it only from a
 * bucket.
 */
final class MisroutedRequests {
  // As in the transport's messages and frames.
  private static final int MESSAGE_HEADER_BYTES = 4;
  private static final byte DATA = 1;
  private static final int FRAME_HEADER_BYTES = 12;

  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final RegionLayout layout;
  private final Request request = new Request();
  private final NavigableMap<Long, ShardLayout> pages = new TreeMap<>();
  private long indexedVersion = -1;
  private long count;

  MisroutedRequests(RegionLayout layout) {
    this.layout = layout;
  }

  long count() {
    return count;
  }

  Watch watch(IntPredicate ownShards) {
    return new Watch(ownShards);
  }

  private void indexPages() {
    indexedVersion = layout.version();
    pages.clear();
    IntStream.range(0, Shards.COUNT)
        .mapToObj(layout::of)
        .forEach(shard -> shard.pages().forEach(page -> pages.put(page, shard)));
  }

  /** Sees what arrives at the node's end of one link. */
  final class Watch implements ModelLink.Observer {
    private final IntPredicate ownShards;

    /** The start of a frame whose end is still to come. */
    private ByteBuffer partial = EMPTY;

    private Watch(IntPredicate ownShards) {
      this.ownShards = ownShards;
    }

    @Override
    public void onRead(long place) {
      if (layout.version() != indexedVersion) {
        indexPages();
      }
      Map.Entry<Long, ShardLayout> page = pages.floorEntry(place);
      if (page != null && place < page.getKey() + page.getValue().pageBytes()) {
        check(page.getValue().shard());
      }
    }

    @Override
    public void onMessage(ByteBuffer message, int length) {
      if (message.get(0) == DATA) {
        onFrames(message, MESSAGE_HEADER_BYTES, length - MESSAGE_HEADER_BYTES);
      }
    }

    /** The next bytes of the client's stream, whether they were sent or pulled. */
    @Override
    public void onFrames(ByteBuffer bytes, int offset, int length) {
      int kept = partial.remaining();
      ByteBuffer stream = ByteBuffer.allocate(kept + length).order(LITTLE_ENDIAN);
      stream.put(0, partial, partial.position(), kept).put(kept, bytes, offset, length);
      while (stream.remaining() >= FRAME_HEADER_BYTES) {
        int body = stream.position() + FRAME_HEADER_BYTES;
        int bodyBytes = stream.getInt(stream.position());
        if (body + bodyBytes > stream.limit()) {
          break;
        }
        onRequest(stream, body, bodyBytes);
        stream.position(body + bodyBytes);
      }
      partial = stream.hasRemaining() ? stream : EMPTY;
    }

    private void onRequest(ByteBuffer stream, int offset, int length) {
      try {
        Operation operation = request.wrap(stream, offset, length).operation();
        if (operation == Operation.GET || operation.isWrite()) {
          check(Shards.of(Hash.ofKey(stream, request.keyOffset(), request.keyLength())));
        }
      } catch (ProtocolException e) {
        throw new IllegalStateException("a modelled client sent " + e.getMessage(), e);
      }
    }

    private void check(int shard) {
      if (!ownShards.test(shard)) {
        count++;
      }
    }
  }
}
