package io.batonkv.transport.link;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.take;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What a fabric that READs the region must do besides. */
public abstract class OneSidedContract extends FabricContract {
  @Test
  void readsReturnTheRegionsBytesInOrderHoweverManyWait() throws Exception {
    byte[] contents = Rig.randomBytes(1 << 20, 7);
    region.pieceAt(0).put(0, contents);
    int[] lengths = new SplittableRandom(2).ints(500, 0, 19).map(shift -> 1 << shift).toArray();
    Probe client = connect().client();
    OneSided memory = client.link.oneSided();
    BlockingQueue<byte[]> results = new LinkedBlockingQueue<>();
    OneSided.Completion collect =
        (slice, index) -> {
          results.add(Rig.copy(slice.bytes(), 0, lengths[(int) index]));
          memory.release(slice);
        };
    AtomicInteger posted = new AtomicInteger();
    client.onWritable =
        () -> {
          for (int i = posted.get(); i < lengths.length; i = posted.incrementAndGet()) {
            Slice slice = memory.take(lengths[i]);
            if (slice == null) {
              return;
            }
            memory.readRegion(slice, lengths[i], 1001L * i, collect, i);
          }
        };
    rig.clientThread.await(client.onWritable);

    for (int i = 0; i < lengths.length; i++) {
      assertArrayEquals(
          Arrays.copyOfRange(contents, 1001 * i, 1001 * i + lengths[i]), take(results));
    }
  }

  /** The last growth is to where rdma pins more than a block at a time. */
  @Test
  void memoryThatIsAddedAfterALinkOpensIsReadByItAndByNewLinks() throws Exception {
    Probe early = connect().client();
    for (int blocks : new int[] {2, 3, 66}) {
      region.growTo((long) blocks * RegionMemory.BLOCK_BYTES);
      long offset = region.size() - Long.BYTES;
      region.pieceAt(offset).putLong(RegionMemory.withinPiece(offset), blocks);

      Rig.eventually("the link's reach", () -> reaches(early, offset));
      assertEquals(blocks, readLong(early, offset));
      assertEquals(blocks, readLong(connect().client(), offset));
    }
    assertFalse(reaches(early, region.limit()) || reaches(early, -1));
  }

  private boolean reaches(Probe client, long offset) throws Exception {
    return await(
        CompletableFuture.supplyAsync(
            () -> client.link.oneSided().reaches(offset, Long.BYTES), rig.clientThread));
  }

  private long readLong(Probe client, long offset) throws Exception {
    CompletableFuture<Long> read = new CompletableFuture<>();
    OneSided memory = client.link.oneSided();
    OneSided.Completion done =
        (slice, token) -> {
          read.complete(slice.bytes().getLong(0));
          memory.release(slice);
        };
    rig.clientThread.await(
        () -> memory.readRegion(memory.take(Long.BYTES), Long.BYTES, offset, done, 0));
    return await(read);
  }

  @Test
  void aReadPastTheRegionEndsTheLink() throws Exception {
    Probe client = connect().client();
    AtomicBoolean completed = new AtomicBoolean();
    OneSided memory = client.link.oneSided();
    rig.clientThread.await(
        () ->
            memory.readRegion(
                memory.take(64), 64, region.limit(), (slice, token) -> completed.set(true), 0));

    assertNotNull(await(client.closed));
    assertFalse(completed.get());
  }
}
