package io.batonkv.transport.shm;

import io.batonkv.transport.link.OffHeap;
import io.batonkv.transport.link.RegionMapping;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** A client's hold on a ring file or a spill file, and on the region of the node that made it. */
final class ClientRingFile implements RingFileHandle {
  final RegionMapping region;

  private final ShmOffer offer;
  private final OffHeap pages = OffHeap.open();
  private final ByteBuffer mapping;

  ClientRingFile(ShmOffer offer, RingAnswer answer, int bytes) throws IOException {
    this.offer = offer;
    try {
      mapping = Mappings.rings(answer.file(offer), bytes, pages);
      if (!RingFile.isLabelled(mapping, answer.name())) {
        throw new ProtocolException("the node named a file that holds no rings");
      }
      region = Mappings.holdRegion(offer);
    } catch (IOException e) {
      pages.close();
      throw e;
    }
  }

  @Override
  public RingFile.End end() {
    return RingFile.End.CLIENT;
  }

  @Override
  public RingMemory rings(ShmLink link) {
    return new MappedRings(mapping);
  }

  @Override
  public void release() {
    // Release: every other access to the file, before the word that lets the node empty it.
    RingFile.WORD.setRelease(mapping, RingFile.LEFT_AT, RingFile.LEFT);
    pages.close();
    Mappings.releaseRegion(offer);
  }
}
