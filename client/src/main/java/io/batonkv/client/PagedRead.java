package io.batonkv.client;

import io.batonkv.transport.link.AsyncSteps;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A scan or a range, which fetches one page at a time, as its caller takes the entries. */
abstract class PagedRead {
  abstract boolean isAtEnd();

  /** The page may be empty. After a failure, the next call asks for the same one. */
  abstract List<Entry> awaitPage();

  abstract CompletableFuture<List<Entry>> nextPage();

  final Iterator<Entry> iterator() {
    return new Iterator<>() {
      private Iterator<Entry> page = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!page.hasNext() && !isAtEnd()) {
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
  final void forEach(Consumer<? super Entry> action, CompletableFuture<@Nullable Void> done) {
    AsyncSteps.whenDone(nextPage(), page -> visit(page, action, done), done::completeExceptionally);
  }

  private void visit(
      List<Entry> page, Consumer<? super Entry> action, CompletableFuture<@Nullable Void> done) {
    if (done.isDone()) {
      return;
    }
    try {
      page.forEach(action);
      if (isAtEnd()) {
        done.complete(null);
      } else {
        forEach(action, done);
      }
    } catch (Throwable e) {
      // Even an error, which the page's future would swallow, and so leave the read without an end.
      done.completeExceptionally(e);
    }
  }
}
