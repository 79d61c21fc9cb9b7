package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ScanCursor;
import io.batonkv.transport.link.AsyncSteps;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A scan, which fetches one page at a time. */
final class Scan {
  private final ClientDriver driver;
  private final ScanCursor cursor;

  Scan(ClientDriver driver, byte[] prefix) {
    this.driver = driver;
    cursor = new ScanCursor(Calls.checkPrefix(prefix).clone());
  }

  Iterator<Entry> iterator() {
    return new Iterator<>() {
      private Iterator<Entry> page = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!page.hasNext() && !cursor.isAtEnd()) {
          page = awaitPage().iterator();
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
    AsyncSteps.whenDone(nextPage(), page -> visit(page, action, done), done::completeExceptionally);
  }

  private void visit(
      List<Entry> page, Consumer<? super Entry> action, CompletableFuture<@Nullable Void> done) {
    if (done.isDone()) {
      return;
    }
    try {
      page.forEach(action);
      if (cursor.isAtEnd()) {
        done.complete(null);
      } else {
        forEach(action, done);
      }
    } catch (Throwable e) {
      // Even an error, which the page's future would swallow, and so leave the scan without an end.
      done.completeExceptionally(e);
    }
  }

  private CompletableFuture<List<Entry>> nextPage() {
    return FutureCall.start(driver, cursor::prepare, this::readPage);
  }

  private List<Entry> awaitPage() {
    Batch<List<Entry>> page = new Batch<>(driver, this::readPage);
    cursor.prepare(page.add());
    return page.run().get(0);
  }

  private List<Entry> readPage(Call call) {
    List<Entry> entries = new ArrayList<>();
    try {
      cursor.advance(
          call,
          (key, value, version, expiresAtMs) ->
              entries.add(new Entry(key, value, version, expiresAtMs)));
    } catch (ProtocolException e) {
      throw new UnavailableException("the node sent " + e.getMessage());
    }
    return entries;
  }
}
