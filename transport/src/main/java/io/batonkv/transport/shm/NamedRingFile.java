package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rings in the node's directory, which a client of any user can open. Whoever can write a file can
 * also truncate it, so the node never maps this one. It has a name until the client has it.
 */
final class NamedRingFile extends NodeRingFile {
  private static final Logger LOG = LoggerFactory.getLogger(NamedRingFile.class);

  private final Path path;
  private final FileChannel file;

  NamedRingFile(ShmDirectory directory, int bytes, Executor reclaimer, Loop loop)
      throws IOException {
    super(reclaimer, loop);
    path = directory.newName();
    file = directory.createFile(path, bytes, "rw-rw-rw-");
    try {
      file.write(RingFile.label(name()), 0);
    } catch (IOException e) {
      Endpoints.close(file);
      ShmDirectory.unlink(path);
      throw e;
    }
  }

  @Override
  public RingMemory rings(ShmLink link) {
    return new UnmappedRings(file, link.poller.staging, link::fail);
  }

  @Override
  RingAnswer answer() {
    return new RingAnswer(name(), RingAnswer.NAMED);
  }

  @Override
  void withdraw() {
    ShmDirectory.unlink(path);
  }

  /**
   * A client's mapping could keep the pages. So the file is emptied, but only on the client's word:
   * it would be a SIGBUS to one still looking.
   */
  @Override
  void free() {
    try (file) {
      ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN);
      file.read(word, RingFile.LEFT_AT);
      if (word.getLong(0) == RingFile.LEFT) {
        file.truncate(0);
      }
    } catch (IOException e) {
      LOG.debug("cannot empty a ring file", e);
    }
  }

  private String name() {
    return path.getFileName().toString();
  }
}
