package io.batonkv.client;

import io.batonkv.client.internal.session.Call;
import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.ScanPage;
import io.batonkv.transport.fabric.Steps;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A scan's cursor. It fetches one page at a time. */
final class Scan {
  private final Driver driver;
  private final byte[] prefix;
  private long position = ScanPage.FIRST;
  private byte[] lastKey = {};

  Scan(Driver driver, byte[] prefix) {
    this.driver = driver;
    this.prefix = Calls.checkPrefix(prefix).clone();
  }

  Iterator<Entry> iterator() {
    return new Iterator<>() {
      private Iterator<Entry> page = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!page.hasNext() && position != ScanPage.END) {
          page = Futures.await(driver, Scan.this::nextPage).iterator();
        }
        return page.hasNext();
      }

      @Override
      public Entry next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return page.next();
      }
    };
  }

  /** Stops early if {@code done} is completed or cancelled from outside. */
  void forEach(Consumer<? super Entry> action, CompletableFuture<@Nullable Void> done) {
    Steps.then(
        nextPage(),
        done,
        page -> {
          page.forEach(action);
          if (position == ScanPage.END) {
            done.complete(null);
          } else {
            forEach(action, done);
          }
        });
  }

  private CompletableFuture<List<Entry>> nextPage() {
    return FutureCall.start(
        driver,
        call ->
            call.prepare(Operation.SCAN, position, Calls.NO_TTL)
                .key(prefix)
                .value(ByteBuffer.wrap(lastKey)),
        this::readPage);
  }

  private List<Entry> readPage(Call call) {
    List<Entry> entries = new ArrayList<>();
    lastKey =
        ScanPage.read(
            call.valueBuffer(),
            call.valueOffset(),
            call.valueLength(),
            (key, value, version) -> entries.add(new Entry(key, value, version)));
    position = call.number();
    return entries;
  }
}
