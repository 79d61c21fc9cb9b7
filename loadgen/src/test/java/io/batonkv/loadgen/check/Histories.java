package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Seeded histories of a store that takes one operation every ten ticks, and may be faulty. */
final class Histories {

  private static final long NEVER = Long.MAX_VALUE;

  private record Entry(long value, long version, long expiresAt) {}

  private final SplittableRandom random;
  private final List<HistoryOperation> history =
      new ArrayList<>(List.of(HistoryOperation.newKey(-100_000)));
  private final List<Entry> past = new ArrayList<>();
  private Entry entry;
  private long version;
  private long now;

  /** Few values make operations alike, and so give a search more choices. */
  long values = 1_000_000;

  List<Kind> kinds = List.of(Kind.values());
  int overlapTicks = 30;
  double slowShare;
  double unknownShare;
  double faultyShare;

  Histories(long seed) {
    random = new SplittableRandom(seed);
  }

  List<HistoryOperation> generate(int operations) {
    for (now = 0; now < 10L * operations; now += 10) {
      long start = now - reach();
      ObservedRequest request = request(start);
      past.add(entry);
      boolean faulty = random.nextDouble() < faultyShare;
      if (faulty && random.nextBoolean()) {
        entry = past.get(random.nextInt(past.size()));
      } else if (faulty) {
        apply(request);
      }
      if (request.kind() != Kind.GET && random.nextDouble() < unknownShare) {
        if (random.nextBoolean()) {
          apply(request);
        }
        history.add(new HistoryOperation("c", request, ObservedReply.UNKNOWN, start, start + 1));
      } else {
        history.add(new HistoryOperation("c", request, apply(request), start, now + reach()));
      }
    }
    return history;
  }

  private int reach() {
    return random.nextInt(random.nextDouble() < slowShare ? 100 * overlapTicks : overlapTicks);
  }

  private ObservedRequest request(long start) {
    Kind kind = random.nextInt(4) == 0 ? Kind.GET : kinds.get(random.nextInt(kinds.size()));
    long seen =
        history.stream()
            .filter(op -> op.endNs() < start)
            .mapToLong(op -> op.answer().version())
            .max()
            .orElse(0);
    if (seen == 0 && (kind == Kind.COMPARE_AND_SET || kind == Kind.DELETE_VERSION)) {
      kind = Kind.PUT;
    }
    TimeToLive ttl =
        kind.setsExpiry() || (kind.putsValue() && random.nextInt(3) == 0)
            ? new TimeToLive(1 + random.nextInt(40), 2)
            : null;
    return new ObservedRequest(kind, 1 + random.nextLong(values), seen, ttl);
  }

  private ObservedReply apply(ObservedRequest request) {
    if (entry != null && entry.expiresAt <= now) {
      entry = null;
    }
    long expiresAt = request.ttl() == null ? NEVER : now + request.ttl().ns();
    boolean matches = entry != null && entry.version == request.version();
    return switch (request.kind()) {
      case GET ->
          entry == null
              ? ObservedReply.NO
              : ObservedReply.found(entry.value, entry.version, entry.expiresAt != NEVER);
      case PUT -> put(request.number(), expiresAt);
      case PUT_IF_ABSENT -> entry == null ? put(request.number(), expiresAt) : ObservedReply.NO;
      case COMPARE_AND_SET -> matches ? put(request.number(), expiresAt) : ObservedReply.NO;
      case DELETE -> entry == null ? ObservedReply.NO : delete();
      case DELETE_VERSION -> matches ? delete() : ObservedReply.NO;
      case EXPIRE, PERSIST, GET_AND_EXPIRE -> {
        if (entry == null) {
          yield ObservedReply.NO;
        }
        entry = new Entry(entry.value, entry.version, expiresAt);
        yield request.kind().readsValue()
            ? ObservedReply.found(entry.value, 0, true)
            : ObservedReply.YES;
      }
      case INCREMENT -> {
        put(
            request.number() + (entry == null ? 0 : entry.value),
            entry == null ? NEVER : entry.expiresAt);
        yield ObservedReply.sum(entry.value);
      }
    };
  }

  private ObservedReply put(long value, long expiresAt) {
    entry = new Entry(value, ++version, expiresAt);
    return ObservedReply.written(version);
  }

  private ObservedReply delete() {
    entry = null;
    return ObservedReply.YES;
  }
}
