package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Audits a ledger by MGET, and transfers by WATCH, MULTI and EXEC, through the Redis port. */
record RespTeller(RespSocket socket) implements Teller.Desk {
  static final List<Teller.Kind> KINDS =
      List.of(Teller.Kind.TRANSFER, Teller.Kind.TRANSFER, Teller.Kind.AUDIT);

  private static final int MAX_AMOUNT = 100;

  @Override
  public Outcome perform(Teller.Order order, Consumer<Teller.Draft> drafts) {
    Random random = new Random(order.seed());
    boolean audit = order.kind() == Teller.Kind.AUDIT;
    List<LedgerKey> all =
        new ArrayList<>(
            LedgerKey.allOf(order.ledger())
                .subList(0, audit ? LedgerKey.COUNT : LedgerKey.ACCOUNTS));
    Collections.shuffle(all, random);
    List<LedgerKey> keys = all.subList(0, audit ? 2 + random.nextInt(all.size() - 1) : 2);
    List<List<String>> reading =
        audit
            ? List.of(command("MGET", keys))
            : List.of(command("WATCH", keys), command("MGET", keys));
    List<Object> replies = List.of();
    // Keys can come and go between commands that are sent apart, as most clients send them.
    for (List<List<String>> pipeline :
        random.nextBoolean() ? List.of(reading) : reading.stream().map(List::of).toList()) {
      replies = socket.connect() ? socket.send(pipeline) : List.of();
      if (outcomeOf(replies, pipeline.size()) != Outcome.YES) {
        return Outcome.FAILED;
      }
    }

    List<?> values = (List<?>) replies.get(replies.size() - 1);
    List<LedgerAccess> reads =
        IntStream.range(0, keys.size())
            .mapToObj(
                i ->
                    new LedgerAccess(
                        keys.get(i), LedgerValue.parse(RespSocket.bytes(values.get(i))), 0))
            .toList();
    List<LedgerAccess> writes = audit ? List.of() : transfer(reads, order.number(), random);
    drafts.accept(new Teller.Draft(reads, writes));
    if (audit) {
      return Outcome.YES;
    }
    List<List<String>> writing =
        List.of(List.of("MULTI"), command(writes.get(0)), command(writes.get(1)), List.of("EXEC"));
    return outcomeOf(socket.send(writing), writing.size());
  }

  private static List<LedgerAccess> transfer(List<LedgerAccess> reads, long number, Random random) {
    LedgerValue from = reads.get(0).value();
    boolean closes = !from.isAbsent() && random.nextBoolean();
    long amount = closes ? from.balance() : 1 + random.nextInt(MAX_AMOUNT);
    return List.of(
        new LedgerAccess(
            reads.get(0).key(),
            closes ? LedgerValue.ABSENT : new LedgerValue("" + number, from.balance() - amount),
            0),
        new LedgerAccess(
            reads.get(1).key(),
            new LedgerValue("" + number, reads.get(1).value().balance() + amount),
            0));
  }

  private Outcome outcomeOf(List<Object> replies, int expected) {
    for (Object reply : replies) {
      if (reply instanceof RespSocket.ErrorReply error) {
        socket.moveOn();
        return error.outcome();
      }
    }
    return replies.size() < expected
        ? Outcome.UNKNOWN
        : replies.contains(RespSocket.NIL) ? Outcome.NO : Outcome.YES;
  }

  private static List<String> command(String name, List<LedgerKey> keys) {
    return Stream.concat(Stream.of(name), keys.stream().map(LedgerKey::toString)).toList();
  }

  private static List<String> command(LedgerAccess write) {
    String key = write.key().toString();
    return write.value().isAbsent()
        ? List.of("DEL", key)
        : List.of("SET", key, RespSocket.word(write.value().bytes()));
  }
}
