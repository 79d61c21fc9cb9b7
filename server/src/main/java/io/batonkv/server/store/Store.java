package io.batonkv.server.store;

import io.batonkv.client.internal.wire.LeaseGrant;
import io.batonkv.client.internal.wire.Limits;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.table.Table;

/** Carries out the requests for one worker's shards, each at once and whole. */
public final class Store {
  private final Entries entries;
  private final Table table;
  private final StoreSettings settings;
  private final Tally tally;
  private final Scanner scanner;
  private final Decimal counter = new Decimal();

  public Store(Entries entries, int worker, StoreSettings settings, Tally tally) {
    this.entries = entries;
    this.settings = settings;
    this.tally = tally;
    table = entries.table();
    scanner = new Scanner(entries, worker, settings.workers());
  }

  /** Writes exactly one reply. */
  public void execute(Request request, long keyHash, ReplyTarget target) {
    switch (request.operation()) {
      case GET -> get(select(request, keyHash, Tally.Event.REQUESTS_GET), target);
      case PUT -> put(select(request, keyHash, Tally.Event.REQUESTS_PUT), request, target);
      case DELETE -> delete(select(request, keyHash, Tally.Event.REQUESTS_DELETE), request, target);
      case INCREMENT ->
          increment(select(request, keyHash, Tally.Event.REQUESTS_INCREMENT), request, target);
      case SCAN -> scan(request, target);
      case LEASE -> grantLease(target);
    }
  }

  private boolean select(Request request, long keyHash, Tally.Event event) {
    tally.add(event);
    return entries.select(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
  }

  private void get(boolean present, ReplyTarget target) {
    if (!present) {
      target.reply(Status.ABSENT, 0, 0);
    } else if (!target.admits(table.valueLength())) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else {
      int at = target.reply(Status.OK, table.version(), table.valueLength());
      entries.read(target.buffer(), at);
    }
  }

  private void put(boolean present, Request request, ReplyTarget target) {
    long expiresAtMs = request.ttlMs() == 0 ? 0 : entries.nowMs() + 1 + request.ttlMs();
    if (!holds(request.argument(), present)) {
      target.reply(Status.CONFLICT, 0, 0);
    } else if (entries.put(
        expiresAtMs, request.buffer(), request.valueOffset(), request.valueLength())) {
      target.reply(Status.OK, entries.lastVersion(), 0);
    } else {
      refuse(target);
    }
  }

  private void delete(boolean present, Request request, ReplyTarget target) {
    if (!present) {
      target.reply(Status.ABSENT, 0, 0);
    } else if (!holds(request.argument(), true)) {
      target.reply(Status.CONFLICT, 0, 0);
    } else {
      entries.remove();
      target.reply(Status.OK, 0, 0);
    }
  }

  private void increment(boolean present, Request request, ReplyTarget target) {
    if (present && !readCounter()) {
      target.reply(Status.NOT_A_NUMBER, 0, 0);
      return;
    }
    long sum;
    try {
      sum = Math.addExact(present ? counter.value() : 0, request.argument());
    } catch (ArithmeticException e) {
      target.reply(Status.OVERFLOW, 0, 0);
      return;
    }
    int start = counter.format(sum);
    if (entries.put(
        present ? table.expiresAtMs() : 0, counter.digits(), start, Decimal.MAX_BYTES - start)) {
      target.reply(Status.OK, sum, 0);
    } else {
      refuse(target);
    }
  }

  private boolean readCounter() {
    if (table.valueLength() > Decimal.MAX_BYTES) {
      return false;
    }
    table.copyValue(counter.digits(), 0);
    return counter.parse(table.valueLength());
  }

  private void scan(Request request, ReplyTarget target) {
    tally.add(Tally.Event.REQUESTS_SCAN);
    if (target.admits(Limits.MAX_VALUE_BYTES)) {
      scanner.scan(request, target);
    } else {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    }
  }

  private void grantLease(ReplyTarget target) {
    tally.add(Tally.Event.REQUESTS_LEASE);
    int at = target.reply(Status.OK, 0, LeaseGrant.BYTES);
    LeaseGrant.put(target.buffer(), at, settings.leaseNs(), settings.epoch(), entries.nowMs());
  }

  private boolean holds(long condition, boolean present) {
    return condition == Request.ANY_VERSION
        || condition == (present ? table.version() : Request.NO_VERSION);
  }

  private void refuse(ReplyTarget target) {
    tally.add(Tally.Event.WRITES_REFUSED);
    target.reply(Status.FULL, settings.maxData(), 0);
  }
}
