package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.ChangeFeed;
import io.batonkv.client.internal.LoopTransaction;
import io.batonkv.client.internal.RangeCursor;
import io.batonkv.client.internal.ScanCursor;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.TransactionRun;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;

/** Uses one feature through a session, and reads each reply with the code that the client uses. */
final class ClientScript {
  enum Feature {
    ENTRIES,
    TRANSACTION,
    READ_ONLY_TRANSACTION,
    SCAN,
    RANGE,
    WATCH
  }

  private static final List<byte[]> KEYS =
      "abcd".chars().mapToObj(key -> new byte[] {(byte) key}).toList();
  private static final byte[] VALUE = "12".getBytes(US_ASCII);
  private static final byte[] EVERY_KEY = {};
  private static final long TTL_MS = 1000;

  private interface Reader {
    void read(Call call) throws ProtocolException;
  }

  private final Session session;
  private int unfinished;
  private boolean failed;

  ClientScript(Session session, Feature feature) {
    this.session = session;
    switch (feature) {
      case ENTRIES -> afterPuts(this::changeEntries);
      case TRANSACTION -> afterPuts(() -> transact(3));
      case READ_ONLY_TRANSACTION -> afterPuts(() -> transact(0));
      case SCAN -> afterPuts(() -> scan(new ScanCursor(EVERY_KEY)));
      case RANGE -> afterPuts(() -> range(new RangeCursor(session, KEYS.get(0), null, true, 3)));
      case WATCH ->
          mark(ChangeFeed.marking(EVERY_KEY, shardsOfKeys(), TTL_MS, 0), new long[Shards.COUNT]);
    }
  }

  boolean isDone() {
    return unfinished == 0;
  }

  boolean hasFailed() {
    return failed;
  }

  private void afterPuts(Runnable then) {
    submit(call -> put(call, 0, 0), call -> {});
    submit(call -> put(call, 1, TTL_MS), call -> then.run());
  }

  private void changeEntries() {
    List<Consumer<Call>> calls =
        List.of(
            call -> call.prepare(Operation.GET, 0, 0),
            call -> call.prepare(Operation.INCREMENT, 5, 0),
            call -> call.prepare(Operation.EXPIRE, Request.ANY_VERSION, TTL_MS),
            call -> call.getAndExpire(TTL_MS),
            call -> call.prepare(Operation.DELETE, Request.ANY_VERSION, 0),
            call -> call.prepare(Operation.RESERVE, 1, TTL_MS));
    calls.forEach(
        each -> submit(each.andThen(call -> call.key(KEYS.get(1)).orderWith(1)), Call::copyAnswer));
  }

  private void transact(int writes) {
    unfinished++;
    new LoopTransaction(session, failure -> end(failure != null))
        .start(
            KEYS,
            (run, read) -> {
              for (TransactionRun.Access access : read.subList(0, writes)) {
                run.write(access, access.value() == null ? VALUE : null, 0);
              }
            });
  }

  private void scan(ScanCursor cursor) {
    if (!cursor.isAtEnd()) {
      submit(
          cursor::prepare,
          call -> {
            cursor.advance(call, (key, value, version, expiresAtMs) -> {});
            scan(cursor);
          });
    }
  }

  private void range(RangeCursor cursor) {
    List<Call> round = new ArrayList<>();
    List<RangeCursor.Page> pages = new ArrayList<>();
    cursor.prepare(
        () -> {
          int place = pages.size();
          pages.add(null);
          round.add(
              newCall(
                  call -> {
                    pages.set(place, RangeCursor.Page.of(call));
                    if (!pages.contains(null)) {
                      cursor.advance(pages);
                      range(cursor);
                    }
                  }));
          return round.get(place);
        });
    assertTrue(cursor.isAtEnd() || !round.isEmpty(), "the range would ask for nothing, for ever");
    round.forEach(session::submit);
  }

  private void mark(ChangeFeed feed, long[] positions) {
    for (ChangeFeed.Group idle = feed.pollIdle(); idle != null; idle = feed.pollIdle()) {
      ChangeFeed.Group group = idle;
      submit(
          call -> feed.prepare(call, group),
          call -> {
            feed.onPage(group, page(call), 0, mark -> positions[mark.shard()] = mark.position());
            mark(feed, positions);
            if (feed.hasHeardOfAllShards()) {
              afterPuts(
                  () ->
                      follow(
                          ChangeFeed.following(EVERY_KEY, shardsOfKeys(), TTL_MS, 10, positions),
                          3));
            }
          });
    }
  }

  private void follow(ChangeFeed feed, int requests) {
    ChangeFeed.Group group = requests == 0 ? null : feed.pollIdle();
    if (group != null) {
      submit(
          call -> feed.prepare(call, group),
          call -> {
            feed.onPage(group, page(call), call.number(), change -> {});
            follow(feed, requests - 1);
          });
    }
  }

  /** A position for each of all the shards would make for long inputs, and so for slow fuzzing. */
  private static BitSet shardsOfKeys() {
    BitSet shards = new BitSet();
    KEYS.forEach(key -> shards.set(Shards.of(Item.ofKey(key).keyHash())));
    return shards;
  }

  private static ByteBuffer page(Call call) {
    return ByteBuffer.wrap(call.copyAnswer()).order(LITTLE_ENDIAN);
  }

  private static void put(Call call, int key, long ttlMs) {
    call.put(ByteBuffer.wrap(KEYS.get(key)), ByteBuffer.wrap(VALUE), ttlMs);
  }

  private void submit(Consumer<Call> setUp, Reader reader) {
    Call call = newCall(reader);
    setUp.accept(call);
    session.submit(call);
  }

  private Call newCall(Reader reader) {
    unfinished++;
    return new Call(
        call -> {
          try {
            if (call.failure() == null && !failed) {
              reader.read(call);
            }
            end(call.failure() != null);
          } catch (ProtocolException e) {
            end(true);
          }
        });
  }

  private void end(boolean inFailure) {
    assertTrue(unfinished-- > 0, "a call has ended twice");
    failed |= inFailure;
  }
}
