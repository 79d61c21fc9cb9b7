package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.transport.link.Fuzzer;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** A parser either refuses bytes with a {@link ProtocolException}, or gives fields that hold up. */
class WireFuzzTest {
  private static final int SEEDS = 20_000;

  private int refused;

  @Test
  void anAcceptedRequestLiesWithinItsFrameAndItsLimits() {
    Request request = new Request();
    fuzz(
        random -> {
          ByteBuffer frame = spoil(soundRequest(random), random);
          request.wrap(frame, 0, frame.limit());
          assertTrue(request.keyOffset() >= Request.size(0, 0) && request.valueLength() >= 0);
          assertEquals(frame.limit(), request.valueOffset() + request.valueLength());
          assertTrue(
              request.operation().isStripe()
                  || (request.ttlMs() >= 0 && request.ttlMs() <= Limits.MAX_TTL_MS));
          if (request.operation() == Operation.COMMIT) {
            ByteBuffer accesses =
                frame.slice(request.valueOffset(), request.valueLength()).order(LITTLE_ENDIAN);
            int bytes = 0;
            for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
              assertTrue(Limits.isEntry(access.keyLength(), access.valueLength()));
              bytes += KeyAccess.bytesFor(access.keyLength(), access.valueLength());
            }
            assertEquals(request.valueLength(), bytes);
          }
          if (request.operation() == Operation.RANGE) {
            RangeQuery query = RangeQuery.read(frame, request.valueOffset(), request.valueLength());
            assertTrue(query.limit() > 0 && query.limit() <= RangeQuery.MAX_ENTRIES);
          }
          if (request.operation().isWrite()) {
            assertTrue(request.sequence() > 0 && request.sequence() <= Request.MAX_SEQUENCE);
            assertTrue(request.writer() != 0);
          }
        });
  }

  @Test
  void anAcceptedPageIsAccountedForToItsLastByte() {
    fuzz(
        random -> {
          byte[] name = {1, 2};
          ByteBuffer sound =
              Fuzzer.buffer(ScanPage.headerBytes(name) + 2 * ScanPage.entryBytes(2, 3));
          for (int at = ScanPage.putHeader(sound, 0, name); at < sound.limit(); at += 2 + 3) {
            at = ScanPage.putEntry(sound, at, 2, 3, 9, 7);
          }
          ByteBuffer page = spoil(sound, random);
          int[] bytes = {0};
          byte[] lastKey =
              ScanPage.read(
                  page,
                  0,
                  page.limit(),
                  (key, value, version, expiresAtMs) ->
                      bytes[0] += ScanPage.entryBytes(key.length, value.length));
          assertEquals(page.limit(), ScanPage.headerBytes(lastKey) + bytes[0]);
        });
  }

  @Test
  void anAcceptedLayoutHasEveryBucketWithinOneOfItsPages() {
    RegionLayout node = new RegionLayout(5);
    node.publish(node.of(7).successor(4096, 488, new long[] {1 << 20, 3 << 20, 2 << 20}));
    fuzz(
        random -> {
          ByteBuffer changes = spoil(node.changesSince(0), random);
          RegionLayout client = new RegionLayout(5);
          client.learn(changes, 0, changes.limit());
          ShardLayout shard = client.of(7);
          long place = shard.placeOf(random.nextLong(ShardLayout.POSITIONS));
          long last = place + shard.bucketBytes() - shard.pageBytes();
          assertTrue(shard.pages().anyMatch(page -> last <= page && page <= place));
        });
  }

  private static ByteBuffer soundRequest(SplittableRandom random) {
    Operation operation = Fuzzer.pick(Operation.values(), random);
    if (operation == Operation.RANGE) {
      ByteBuffer query =
          new RangeQuery(BitSet.valueOf(new long[] {2}), new byte[3], new byte[4], true, 5)
              .encode();
      ByteBuffer out = Fuzzer.buffer(Request.size(0, query.limit()));
      return out.put(
          Request.putHeader(out, 0, operation, (byte) 0, 0, 0, 0), query, 0, query.limit());
    }
    if (operation == Operation.COMMIT) {
      ByteBuffer out =
          Fuzzer.buffer(Request.size(3, 2 * KeyAccess.bytesFor(3, 0) + 5) + Request.SEQUENCE_BYTES);
      out.position(
          Request.putSequence(out, Request.putHeader(out, 0, operation, (byte) 0, 3, 0, 0), 1, 1, 1)
              + 3);
      KeyAccess.put(out, KeyAccess.Kind.READ, new byte[3], new byte[0], 7, 0, 0);
      KeyAccess.put(out, KeyAccess.Kind.PUT, new byte[3], new byte[5], 0, KeyAccess.ANY_EXPIRY, 9);
      return out.flip();
    }
    if (operation.awaitsChanges()) {
      int bytes = ShardSet.BYTES + (operation == Operation.WATCH ? Long.BYTES : 0);
      ByteBuffer out = Fuzzer.buffer(Request.size(0, bytes));
      return out.put(Request.putHeader(out, 0, operation, (byte) 0, 0, 5, 9), (byte) 2);
    }
    boolean scansShards = operation == Operation.SCAN;
    boolean sequenced = operation.isWrite();
    ByteBuffer out =
        Fuzzer.buffer(
            Request.size(3, operation == Operation.PUT ? 5 : scansShards ? ShardSet.BYTES : 0)
                + (sequenced ? Request.SEQUENCE_BYTES : 0));
    int at = Request.putHeader(out, 0, operation, (byte) 0, 3, 0, 0);
    if (sequenced) {
      Request.putSequence(out, at, 1, 1, 1);
    }
    return scansShards ? out.put(out.limit() - 1, (byte) 1) : out;
  }

  private static ByteBuffer spoil(ByteBuffer sound, SplittableRandom random) {
    return ByteBuffer.wrap(Fuzzer.spoil(sound, random)).order(LITTLE_ENDIAN);
  }

  private void fuzz(Fuzzer.Round round) {
    Fuzzer.run(
        SEEDS,
        random -> {
          try {
            round.run(random);
          } catch (ProtocolException e) {
            refused++;
          }
        });
    assertTrue(refused > SEEDS / 10 && refused < SEEDS * 2 / 3, refused + " were refused");
  }
}
