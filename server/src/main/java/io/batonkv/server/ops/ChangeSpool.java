package io.batonkv.server.ops;

import io.batonkv.client.BackupFeed;
import io.batonkv.client.BatonClient;
import io.batonkv.server.config.Commands;
import io.batonkv.server.ops.EntrySink.Kind;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * The changes that are made while a backup scans. A thread of its own takes them into a temporary
 * file, so it keeps up with the writers however slowly the backup's own output is read.
 */
final class ChangeSpool implements Closeable {
  private static final byte[] NO_VALUE = {};

  private final Path place;
  private final BackupFeed feed;
  private final FileChannel file;
  private final CompletableFuture<Boolean> whole = new CompletableFuture<>();

  /** It has every change that is made after this returns. Its thread ends with the client. */
  ChangeSpool(BatonClient client, Path place) throws IOException {
    this.place = place;
    feed = new BackupFeed(client);
    file = ScratchFile.open(place);
    Thread thread = new Thread(this::fill, "baton-backup-changes");
    thread.setDaemon(true);
    thread.start();
  }

  /** Throws if it has failed, so that a scan does not go on in vain. */
  void check() throws IOException {
    if (whole.isDone()) {
      await();
    }
  }

  /** Makes the cut, and hands on the changes up to it. */
  void cutInto(EntrySink sink) throws IOException {
    feed.cutSoon();
    await();
    EntryFileReader.read(EntryFile.BACKUP, place, ScratchFile.readingFromStart(file), sink);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private void await() throws IOException {
    try {
      whole.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      } else if (e.getCause() instanceof IOException cause) {
        throw ScratchFile.failure(place, cause);
      }
      throw new IOException("cannot follow the writes that go on: " + Commands.reason(e), e);
    }
  }

  private void fill() {
    try {
      OutputStream out = ScratchFile.writing(file);
      EntryFileWriter.write(EntryFile.BACKUP, out, 0, sink -> feed.run(recordsTo(sink)));
      out.flush();
      whole.complete(true);
    } catch (IOException | RuntimeException | Error e) {
      whole.completeExceptionally(e);
    }
  }

  private static BackupFeed.Sink recordsTo(EntrySink sink) {
    return new BackupFeed.Sink() {
      @Override
      public void onPut(byte[] key, byte[] value, long version, long expiresAtMs)
          throws IOException {
        sink.accept(Kind.PUT, ByteBuffer.wrap(key), ByteBuffer.wrap(value), version, expiresAtMs);
      }

      @Override
      public void onDelete(byte[] key, long version) throws IOException {
        sink.accept(Kind.DELETE, ByteBuffer.wrap(key), ByteBuffer.wrap(NO_VALUE), version, 0);
      }

      @Override
      public void onTouch(byte[] key, long version, long expiresAtMs) throws IOException {
        sink.accept(
            Kind.TOUCH, ByteBuffer.wrap(key), ByteBuffer.wrap(NO_VALUE), version, expiresAtMs);
      }
    };
  }
}
