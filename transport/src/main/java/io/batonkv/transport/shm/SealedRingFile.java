package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.OffHeap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.concurrent.Executor;

/**
 * Rings in a file that cannot shrink, and that the node can therefore map. It is in no directory,
 * so it serves only a client that can follow the node's {@link Descriptor}.
 */
final class SealedRingFile extends NodeRingFile {
  private final String name = ShmFileNames.newFile();
  private final SealedFiles files;
  private final Descriptor descriptor;
  private final ByteBuffer mapping;

  /** {@code own} is any descriptor of this process. */
  SealedRingFile(SealedFiles files, Descriptor own, int bytes, Executor reclaimer, Loop loop)
      throws IOException {
    super(reclaimer, loop);
    this.files = files;
    descriptor = own.sibling(files.create(name, bytes));
    try (FileChannel file = FileChannel.open(descriptor.path(), READ, WRITE)) {
      file.write(RingFile.label(name), 0);
      mapping = file.map(READ_WRITE, 0, bytes).order(LITTLE_ENDIAN);
    } catch (IOException e) {
      files.close(descriptor.number());
      throw e;
    }
  }

  @Override
  public RingMemory rings(ShmLink link) {
    return new MappedRings(mapping);
  }

  @Override
  RingAnswer answer() {
    return new RingAnswer(name, descriptor.number());
  }

  @Override
  void withdraw() {
    files.close(descriptor.number());
  }

  @Override
  void free() {
    OffHeap.free(mapping);
  }
}
