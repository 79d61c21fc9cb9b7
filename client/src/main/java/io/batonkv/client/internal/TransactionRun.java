package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One transaction, through all its attempts: what it has read and written, and which calls come
 * next. It does no I/O. Whoever drives it runs each list of {@link Step}s together, on any one
 * thread at a time:
 *
 * <pre>
 *   do { begin; read ...; write ...; commit or validate } while (hasConflict);  release
 * </pre>
 *
 * <p>The first attempts are optimistic. After that, it reserves its keys before it reads them, by
 * its age, so that it gets through however busy they are.
 */
public final class TransactionRun {
  private static final byte[] NO_VALUE = {};

  /** A reader costs writers nothing until it reserves, so it tries for longer. */
  private static final int OPTIMISTIC_READS = 3;

  private static final long MIN_RESERVATION_MS = 100;

  /** One call. The value is that of a GET which found one. */
  public record Step(Consumer<Call> setUp, BiConsumer<Call, byte @Nullable []> onAnswer) {}

  /** What an attempt has done to one key. */
  public static final class Access {
    final byte[] key;
    final long keyHash;
    KeyAccess.Kind kind = KeyAccess.Kind.READ;
    long seen = KeyAccess.UNREAD;
    long stamp;
    boolean oneSided;
    long seenExpiresAtMs;
    boolean checksExpiry;

    /** What was read, or else what is to be written. Null for none. */
    byte @Nullable [] value;

    /** As {@link KeyAccess} has it. */
    long ttlMs;

    Access(byte[] key) {
      this.key = key;
      keyHash = Hash.ofKey(ByteBuffer.wrap(key).order(LITTLE_ENDIAN), 0, key.length);
    }

    /** What a GET in the transaction gives. It must not be changed. */
    public byte @Nullable [] value() {
      return value;
    }

    /** The version that was read, or 0 if the key was absent. */
    public long version() {
      return Math.max(0, seen);
    }

    /**
     * The version that was read, or the stamp of absence. If two transactions read the same, the
     * key was not written between them. Once it has been asked for, any change to the key is a
     * conflict, even one that is undone before the commit.
     */
    public long stamp() {
      checksExpiry = true;
      return stamp;
    }

    /**
     * The expiry that was read, or that {@link #writeUntil} has set, or 0 for none. Once it has
     * been asked for, a change to it is a conflict.
     */
    public long expiresAtMs() {
      assert ttlMs <= 0 : "a time to live has no expiry before the commit";
      checksExpiry |= kind == KeyAccess.Kind.READ;
      return kind == KeyAccess.Kind.READ ? seenExpiresAtMs : -ttlMs;
    }

    long seenExpiry() {
      return checksExpiry ? seenExpiresAtMs : KeyAccess.ANY_EXPIRY;
    }

    int writtenBytes() {
      return kind == KeyAccess.Kind.PUT ? requireNonNull(value).length : 0;
    }
  }

  private final Session session;
  private final long ticket;
  private final long deadlineNs;

  /** In the order in which the attempt first used them. */
  private Map<ByteBuffer, Access> accesses = new LinkedHashMap<>();

  /** The keys that may be reserved, each with the stamp of absence that its reservation gave. */
  private final Map<ByteBuffer, Long> reserved = new LinkedHashMap<>();

  private int attempts;
  private boolean reserving;
  private boolean writes;
  private boolean conflict;
  private long bytes;
  private long attemptStartNs;
  private long reservationMs = MIN_RESERVATION_MS;

  /** The key that the attempt read last, if it read that one by itself. */
  private @Nullable Access lastRead;

  public TransactionRun(Session session) {
    this.session = session;
    ticket = session.ticket();
    deadlineNs = session.nowNs() + session.timeoutNs();
  }

  /** Begins an attempt. The steps reserve the keys of the last one, if it has come to that. */
  public List<Step> begin() {
    // The last reservation may have lapsed before its commit arrived.
    reservationMs =
        Math.min(Limits.MAX_RESERVATION_MS, reserving ? 2 * reservationMs : reservationMs);
    reserving |= writes || attempts >= OPTIMISTIC_READS;
    List<Step> steps =
        reserving ? accesses.keySet().stream().map(this::reserve).toList() : List.of();
    accesses = attempts++ == 0 ? accesses : new LinkedHashMap<>();
    writes = false;
    conflict = false;
    bytes = 0;
    lastRead = null;
    attemptStartNs = session.nowNs();
    return steps;
  }

  /**
   * The key's place in this attempt.
   *
   * @throws IllegalArgumentException if that would pass a limit
   */
  public Access access(byte[] key) {
    Access access = accesses.get(ByteBuffer.wrap(key));
    if (access == null) {
      if (accesses.size() == Limits.MAX_TRANSACTION_KEYS) {
        throw new IllegalArgumentException(
            String.format(
                Locale.ROOT, "a transaction has at most %,d keys", Limits.MAX_TRANSACTION_KEYS));
      }
      grow(key.length);
      access = new Access(key.clone());
      accesses.put(ByteBuffer.wrap(access.key), access);
    }
    return access;
  }

  /**
   * The steps after which these keys have their values.
   *
   * @param versions whether to read even the keys that the attempt has written, for their versions
   */
  public List<Step> read(List<Access> keys, boolean versions) {
    List<Step> steps = new ArrayList<>(keys.size());
    Access last = null;
    for (Access access : keys) {
      if (access.seen == KeyAccess.UNREAD && (versions || access.kind == KeyAccess.Kind.READ)) {
        steps.add(
            new Step(call -> get(call, access), (call, value) -> onRead(access, call, value)));
        last = access;
      }
    }
    if (last != null) {
      lastRead = steps.size() == 1 ? last : null;
    }
    return steps;
  }

  /**
   * Keeps a copy of the value for the commit. Null deletes the key.
   *
   * @throws IllegalArgumentException if that would pass a limit
   */
  public void write(Access access, byte @Nullable [] value, long ttlMs) {
    keep(access, value == null ? null : value.clone(), ttlMs);
  }

  /**
   * As {@link #write}, with the time of the expiry by the wall clock, or 0 for none. The value is
   * not copied, and must not be changed.
   */
  public void writeUntil(Access access, byte[] value, long expiresAtMs) {
    keep(access, value, -expiresAtMs);
  }

  private void keep(Access access, byte @Nullable [] value, long ttlMs) {
    grow((value == null ? 0 : value.length) - access.writtenBytes());
    access.kind = value == null ? KeyAccess.Kind.DELETE : KeyAccess.Kind.PUT;
    access.value = value;
    access.ttlMs = ttlMs;
    writes = true;
  }

  /** The steps that commit the attempt. */
  public List<Step> commit() {
    if (!writes) {
      return validate();
    }
    noteDuration();
    return List.of(new Step(this::setUpCommit, (call, value) -> onCommit(call)));
  }

  /** The steps that tell whether all that the attempt has read was so at one moment. */
  public List<Step> validate() {
    noteDuration();
    List<Step> steps = new ArrayList<>();
    for (Map.Entry<ByteBuffer, Access> each : accesses.entrySet()) {
      Access access = each.getValue();
      // That moment is the last read, so its key needs no second look.
      if (access.seen == KeyAccess.UNREAD || access.equals(lastRead)) {
        continue;
      }
      if (access.oneSided && reserved.remove(each.getKey()) == null) {
        steps.add(
            new Step(
                call -> get(call, access),
                (call, value) ->
                    conflict |=
                        call.version() != access.seen
                            || (access.checksExpiry
                                && call.expiresAtMs() != access.seenExpiresAtMs)));
      } else {
        reserved.remove(each.getKey());
        steps.add(
            new Step(
                call -> validate(call, each.getKey(), access.seen, access.seenExpiry()),
                (call, value) -> conflict |= !call.found()));
      }
    }
    return steps;
  }

  /**
   * After the steps of {@link #commit} or {@link #validate}: whether the attempt counts for
   * nothing.
   */
  public boolean hasConflict() {
    return conflict;
  }

  /** Whether the time-out leaves room for another attempt. */
  public boolean mayRetry() {
    return session.nowNs() < deadlineNs;
  }

  /** Why it has failed, once it may not be retried. */
  public CallFailure tooManyConflicts() {
    return new CallFailure(
        CallFailure.Kind.UNAVAILABLE,
        "the transaction had a conflict in each of its "
            + attempts
            + " attempts within "
            + NANOSECONDS.toMillis(session.timeoutNs())
            + " ms, and changed nothing");
  }

  /** The last steps, which end the reservations that are left. They would soon lapse anyway. */
  public List<Step> release() {
    return reserved.isEmpty()
        ? List.of()
        : reserved.keySet().stream()
            .map(
                key ->
                    new Step(
                        call -> validate(call, key, KeyAccess.UNREAD, KeyAccess.ANY_EXPIRY),
                        (call, value) -> {}))
            .toList();
  }

  private Step reserve(ByteBuffer key) {
    reserved.put(key, KeyAccess.UNREAD);
    return new Step(
        call -> call.prepare(Operation.RESERVE, ticket, reservationMs).key(key),
        (call, value) -> {
          reserved.put(key, call.number());
          attemptStartNs = session.nowNs();
        });
  }

  private static void get(Call call, Access access) {
    call.prepare(Operation.GET, 0, 0).key(access.key);
  }

  private void validate(Call call, ByteBuffer key, long seen, long seenExpiry) {
    ByteBuffer value =
        ByteBuffer.allocate(2 * Long.BYTES)
            .order(LITTLE_ENDIAN)
            .putLong(ticket)
            .putLong(seenExpiry)
            .flip();
    call.prepare(Operation.VALIDATE, seen, 0).key(key).value(value);
  }

  private void onRead(Access access, Call call, byte @Nullable [] value) {
    // A bucket's stamp also changes when a neighbour is deleted, and a reservation's does not.
    Long held =
        call.found() || reserved.isEmpty() ? null : reserved.get(ByteBuffer.wrap(access.key));
    access.stamp = call.version();
    access.seen = held != null && held < 0 ? held : access.stamp;
    access.oneSided = call.wasOneSided();
    access.seenExpiresAtMs = call.expiresAtMs();
    if (access.kind == KeyAccess.Kind.READ) {
      access.value = value;
    }
  }

  private void setUpCommit(Call call) {
    List<Access> all = new ArrayList<>(accesses.values());
    all.removeIf(access -> access.kind == KeyAccess.Kind.READ && access.seen == KeyAccess.UNREAD);
    // The first key that it writes chooses the coordinator, which spreads that work as evenly as
    // the keys.
    byte[] home = null;
    int size = 0;
    for (Access access : all) {
      home = home == null && access.kind != KeyAccess.Kind.READ ? access.key : home;
      size += KeyAccess.bytesFor(access.key.length, access.writtenBytes());
    }
    all.sort(Comparator.comparingInt(access -> Shards.of(access.keyHash)));
    ByteBuffer out = ByteBuffer.allocate(size).order(LITTLE_ENDIAN);
    for (Access access : all) {
      byte[] value = access.kind == KeyAccess.Kind.PUT ? requireNonNull(access.value) : NO_VALUE;
      KeyAccess.put(
          out, access.kind, access.key, value, access.seen, access.seenExpiry(), access.ttlMs);
    }
    call.prepare(Operation.COMMIT, ticket, 0).key(requireNonNull(home)).value(out.flip());
  }

  private void onCommit(Call call) {
    conflict = !call.found();
    if (!conflict && !reserved.isEmpty()) {
      reserved.keySet().removeAll(accesses.keySet());
    }
  }

  /** The next reservation must outlast the caller's function. */
  private void noteDuration() {
    long tookMs = NANOSECONDS.toMillis(session.nowNs() - attemptStartNs);
    reservationMs =
        Math.min(
            Limits.MAX_RESERVATION_MS, Math.max(reservationMs, MIN_RESERVATION_MS + 2 * tookMs));
  }

  private void grow(int more) {
    if (bytes + more > Limits.MAX_TRANSACTION_BYTES) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "the transaction's keys and written values would have %,d bytes; the most is %,d",
              bytes + more,
              Limits.MAX_TRANSACTION_BYTES));
    }
    bytes += more;
  }
}
