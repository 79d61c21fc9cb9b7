package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.RangeCursor;
import java.net.ProtocolException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One pass over a range, each step of which is a round of calls. */
final class RangeRead extends PagedRead {
  private final ClientDriver driver;
  private final RangeCursor cursor;

  RangeRead(ClientDriver driver, KeyRange range) {
    this.driver = driver;
    cursor = range.open(driver.session());
  }

  @Override
  boolean isAtEnd() {
    return cursor.isAtEnd();
  }

  @Override
  List<Entry> awaitPage() {
    return merge(round().run());
  }

  @Override
  CompletableFuture<List<Entry>> nextPage() {
    return round().start().thenApply(this::merge);
  }

  private Batch<RangeCursor.Page> round() {
    Batch<RangeCursor.Page> round = new Batch<>(driver, RangeRead::readPage);
    cursor.prepare(round::add);
    return round;
  }

  private List<Entry> merge(List<RangeCursor.Page> pages) {
    try {
      return cursor.advance(pages).stream()
          .map(row -> new Entry(row.key(), row.value(), row.version(), row.expiresAtMs()))
          .toList();
    } catch (ProtocolException e) {
      throw malformed(e);
    }
  }

  private static RangeCursor.Page readPage(Call call) {
    try {
      return RangeCursor.Page.of(call);
    } catch (ProtocolException e) {
      throw malformed(e);
    }
  }

  private static UnavailableException malformed(ProtocolException cause) {
    return new UnavailableException("the node sent " + cause.getMessage());
  }
}
