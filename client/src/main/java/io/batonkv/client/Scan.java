package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ScanCursor;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One pass of a scan. */
final class Scan extends PagedRead {
  private final ClientDriver driver;
  private final ScanCursor cursor;

  Scan(ClientDriver driver, byte[] prefix) {
    this.driver = driver;
    cursor = new ScanCursor(Calls.checkPrefix(prefix).clone());
  }

  @Override
  boolean isAtEnd() {
    return cursor.isAtEnd();
  }

  @Override
  CompletableFuture<List<Entry>> nextPage() {
    return FutureCall.start(driver, cursor::prepare, this::readPage);
  }

  @Override
  List<Entry> awaitPage() {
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
