package io.batonkv.loadgen.check;

import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.Transaction;
import io.batonkv.client.UnavailableException;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;

/** Makes one call on a ledger through the public API, and says what that read and wrote. */
final class Teller {
  private static final int MAX_AMOUNT = 100;

  /** No check lasts long enough to see this end. */
  private static final Duration LONG_TTL = Duration.ofDays(300);

  enum Kind {
    /** Moves money, and may open an account or close one. */
    TRANSFER,
    /** Reads several keys. */
    AUDIT,
    /** Reads some keys and writes a note, which invites write skew. */
    ANNOTATE,
    /** Reads, writes and throws: what it read must be right, and what it wrote must not appear. */
    ABORT,
    /** Reads and writes every key. */
    CLOSE,

    // These are not transactions.
    GET,
    GET_AND_EXPIRE,
    PUT,
    /** Reads a key, and puts or deletes it on condition that it has not changed. */
    REPLACE;

    boolean isTransaction() {
      return compareTo(GET) < 0;
    }
  }

  /** The number is unique in the check, and with the seed it decides all that the call does. */
  record Order(Kind kind, int ledger, long number, long seed) implements Serializable {}

  /** What a call does if it takes effect. Only its last draft can. */
  record Draft(List<LedgerAccess> reads, List<LedgerAccess> writes) implements Serializable {
    static final Draft NOTHING = new Draft(List.of(), List.of());
  }

  /** A teller in this process or another. It gives each draft before that can take effect. */
  interface Desk {
    Outcome perform(Order order, Consumer<Draft> drafts) throws IOException;
  }

  private final BatonClient client;
  private final Order order;
  private final Consumer<Draft> drafts;
  private final List<LedgerAccess> reads = new ArrayList<>();
  private final List<LedgerAccess> writes = new ArrayList<>();
  private int runs;

  private Teller(BatonClient client, Order order, Consumer<Draft> drafts) {
    this.client = client;
    this.order = order;
    this.drafts = drafts;
  }

  /** An error that no fault explains is thrown on. */
  static Desk using(BatonClient client) {
    return (order, drafts) -> {
      try {
        return new Teller(client, order, drafts).perform() ? Outcome.YES : Outcome.NO;
      } catch (OutcomeUnknownException e) {
        return Outcome.UNKNOWN;
      } catch (UnavailableException e) {
        return Outcome.FAILED;
      }
    };
  }

  /** Returns false if a condition did not hold. */
  private boolean perform() {
    Random random = new Random(order.seed);
    LedgerKey key = shuffled(0, LedgerKey.COUNT, random).get(0);
    switch (order.kind) {
      case GET -> reads.add(LedgerAccess.of(key, client.getEntry(key.bytes())));
      case GET_AND_EXPIRE ->
          reads.add(
              new LedgerAccess(
                  key, LedgerValue.parse(client.getAndExpire(key.bytes(), LONG_TTL)), 0));
      case PUT -> put(anyNote(random));
      case REPLACE -> {
        return replace(key, random);
      }
      default -> transact();
    }
    announce();
    return true;
  }

  private void put(LedgerKey note) {
    LedgerValue value = stamped(0);
    writes.add(new LedgerAccess(note, value, 0));
    announce();
    writes.set(0, new LedgerAccess(note, value, client.put(note.bytes(), value.bytes())));
  }

  private boolean replace(LedgerKey key, Random random) {
    LedgerAccess read = LedgerAccess.of(key, client.getEntry(key.bytes()));
    LedgerValue value = successor(read.value(), read.value().balance(), random);
    reads.add(read);
    writes.add(new LedgerAccess(key, value, 0));
    announce();
    if (value.isAbsent()) {
      return client.delete(key.bytes(), read.version());
    }
    return read.value().isAbsent()
        ? client.putIfAbsent(key.bytes(), value.bytes()).isPresent()
        : client.compareAndSet(key.bytes(), read.version(), value.bytes()).isPresent();
  }

  private void transact() {
    try {
      client.transact(this::run);
    } catch (CancellationException aborted) {
      writes.clear();
    }
  }

  private int run(Transaction transaction) {
    runs++;
    reads.clear();
    writes.clear();
    Random random = new Random(order.seed);
    List<LedgerKey> keys = shuffled(0, LedgerKey.COUNT, random);
    switch (order.kind) {
      case TRANSFER -> transfer(transaction, random);
      case AUDIT ->
          audit(transaction, keys.subList(0, 2 + random.nextInt(keys.size() - 1)), random);
      case ANNOTATE -> annotate(transaction, random);
      case ABORT -> {
        keys.subList(0, 3).forEach(key -> read(transaction, key));
        write(transaction, keys.get(0), stamped(1));
        throw new CancellationException();
      }
      case CLOSE -> {
        transaction.multiGet(keys.stream().map(LedgerKey::bytes).toList());
        keys.forEach(key -> write(transaction, key, stamped(read(transaction, key).balance())));
      }
      default -> throw new AssertionError(order.kind);
    }
    announce();
    return runs;
  }

  private void audit(Transaction transaction, List<LedgerKey> keys, Random random) {
    if (random.nextBoolean()) {
      transaction.multiGet(keys.stream().map(LedgerKey::bytes).toList());
    }
    keys.forEach(key -> read(transaction, key));
  }

  private void transfer(Transaction transaction, Random random) {
    List<LedgerKey> accounts = shuffled(0, LedgerKey.ACCOUNTS, random);
    LedgerValue from = read(transaction, accounts.get(0));
    LedgerValue to = read(transaction, accounts.get(1));
    long amount = random.nextBoolean() ? from.balance() : 1 + random.nextInt(MAX_AMOUNT);
    write(transaction, accounts.get(0), successor(from, from.balance() - amount, random));
    write(transaction, accounts.get(1), stamped(to.balance() + amount));
  }

  /** There are few notes, so two such calls often each write what the other has only read. */
  private void annotate(Transaction transaction, Random random) {
    List<LedgerKey> notes = shuffled(LedgerKey.ACCOUNTS, LedgerKey.COUNT, random);
    notes.subList(1, 2 + random.nextInt(notes.size() - 1)).forEach(note -> read(transaction, note));
    if (random.nextBoolean()) {
      read(transaction, shuffled(0, LedgerKey.ACCOUNTS, random).get(0));
    }
    LedgerKey note = notes.get(0);
    boolean blind = random.nextInt(3) == 0;
    write(transaction, note, blind ? stamped(0) : successor(read(transaction, note), 0, random));
  }

  private LedgerValue read(Transaction transaction, LedgerKey key) {
    LedgerValue value = LedgerValue.parse(transaction.get(key.bytes()));
    reads.add(new LedgerAccess(key, value, transaction.version(key.bytes())));
    return value;
  }

  private void write(Transaction transaction, LedgerKey key, LedgerValue value) {
    writes.add(new LedgerAccess(key, value, 0));
    if (value.isAbsent()) {
      transaction.delete(key.bytes());
    } else {
      transaction.put(key.bytes(), value.bytes());
    }
  }

  /** A key that is left with no money is mostly deleted, so keys keep coming and going. */
  private LedgerValue successor(LedgerValue old, long balance, Random random) {
    return balance == 0 && !old.isAbsent() && random.nextInt(4) > 0
        ? LedgerValue.ABSENT
        : stamped(balance);
  }

  private LedgerValue stamped(long balance) {
    return new LedgerValue(order.number + (runs == 0 ? "" : "." + runs), balance);
  }

  private LedgerKey anyNote(Random random) {
    return shuffled(LedgerKey.ACCOUNTS, LedgerKey.COUNT, random).get(0);
  }

  private List<LedgerKey> shuffled(int from, int to, Random random) {
    List<LedgerKey> keys = new ArrayList<>(LedgerKey.allOf(order.ledger).subList(from, to));
    Collections.shuffle(keys, random);
    return keys;
  }

  private void announce() {
    drafts.accept(new Draft(List.copyOf(reads), List.copyOf(writes)));
  }
}
