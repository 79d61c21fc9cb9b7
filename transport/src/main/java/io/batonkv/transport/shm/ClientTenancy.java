package io.batonkv.transport.shm;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A client's hold on a ring file. */
final class ClientTenancy implements Tenancy {
  private final ByteBuffer mapping;

  ClientTenancy(Path file) throws IOException {
    mapping = Mappings.rings(file);
    if (!RingFile.isLabelled(mapping)) {
      throw new ProtocolException("the node named a file that holds no rings");
    }
  }

  @Override
  public RingFile.End end() {
    return RingFile.End.CLIENT;
  }

  @Override
  public ByteBuffer mapping() {
    return mapping;
  }

  @Override
  public void release() {
    // Release: every other access to the file, before the word that lets the node empty it.
    RingFile.WORD.setRelease(mapping, RingFile.LEFT_AT, RingFile.LEFT);
    Mappings.abandon(mapping);
  }
}
