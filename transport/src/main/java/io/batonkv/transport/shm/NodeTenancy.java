package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.fabric.Endpoints;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.loop.Timer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's hold on a ring file, which it makes. The file has a name until the client has it. */
final class NodeTenancy implements Tenancy {
  private static final Logger LOG = LoggerFactory.getLogger(NodeTenancy.class);
  private static final int TIMEOUT_SECONDS = 30;

  private final Path path;
  private final FileChannel channel;
  private final ByteBuffer mapping;
  private final Consumer<ByteBuffer> unmap;
  private final Executor janitor;
  private final Loop loop;
  private @Nullable Timer deadline;
  private boolean named = true;

  NodeTenancy(ShmDirectory directory, Consumer<ByteBuffer> unmap, Executor janitor, Loop loop)
      throws IOException {
    this.janitor = janitor;
    this.unmap = unmap;
    this.loop = loop;
    path = directory.newName();
    channel = directory.createFile(path, RingFile.BYTES, "rw-rw-rw-");
    try {
      mapping = channel.map(READ_WRITE, 0, RingFile.BYTES).order(LITTLE_ENDIAN);
    } catch (IOException e) {
      Endpoints.close(channel);
      ShmDirectory.unlink(path);
      throw e;
    }
    RingFile.label(mapping);
  }

  String name() {
    return path.getFileName().toString();
  }

  /** Ends the link unless the client rings in time. Runs on the loop. */
  void awaitClient(ShmLink link) {
    deadline =
        new Timer(
            () ->
                link.fail(
                    new IOException("it did not map its rings in " + TIMEOUT_SECONDS + " s")));
    loop.schedule(deadline, loop.nowNs() + SECONDS.toNanos(TIMEOUT_SECONDS));
  }

  @Override
  public RingFile.End end() {
    return RingFile.End.NODE;
  }

  @Override
  public ByteBuffer mapping() {
    return mapping;
  }

  @Override
  public void onPeerHeard() {
    unlink();
  }

  @Override
  public void release() {
    unlink();
    janitor.execute(this::free);
  }

  /**
   * A client's mapping lasts until its garbage is collected, and would keep the pages as long. So
   * the file is emptied, but only on the client's word: it would be a SIGBUS to one still looking.
   */
  private void free() {
    unmap.accept(mapping);
    try (channel) {
      ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN);
      channel.read(word, RingFile.LEFT_AT);
      if (word.getLong(0) == RingFile.LEFT) {
        channel.truncate(0);
      }
    } catch (IOException e) {
      LOG.debug("cannot empty a ring file", e);
    }
  }

  private void unlink() {
    if (named) {
      named = false;
      ShmDirectory.unlink(path);
      if (deadline != null) {
        loop.cancel(deadline);
      }
    }
  }
}
