package io.batonkv.server.serve;

import static io.batonkv.server.access.SecureNodes.bytes;
import static io.batonkv.server.access.SecureNodes.rights;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Status;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.fuzz.FramePeer;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every operation, as any client could send it, from each role with and without a prefix. */
class RequestRulesTest {
  private enum Needs {
    NOTHING,
    KEY,
    ALL_KEYS,
    WRITE_KEY,
    WRITE_ALL_KEYS;

    boolean isMet(Role role, boolean seesAll, boolean ownKey) {
      return this == NOTHING
          || ((role != Role.READ || !name().startsWith("WRITE"))
              && (seesAll || (ownKey && name().endsWith("KEY"))));
    }
  }

  private record Case(Operation operation, Needs needs, Function<byte[], byte[]> request) {}

  private static final byte[] OWN = bytes("own/key");
  private static final byte[] NONE = {};
  private static final byte[] FIRST_SHARD = Arrays.copyOf(new byte[] {1}, ShardSet.BYTES);
  private static final long STRIPE = Stripe.of(0, 1, 1);

  private static final List<Case> CASES =
      List.of(
          simple(Operation.GET, Needs.KEY, 0, NONE),
          simple(Operation.PUT, Needs.WRITE_KEY, Request.ANY_VERSION, OWN),
          simple(Operation.DELETE, Needs.WRITE_KEY, Request.ANY_VERSION, NONE),
          simple(Operation.INCREMENT, Needs.WRITE_KEY, 1, NONE),
          simple(Operation.EXPIRE, Needs.WRITE_KEY, Request.ANY_VERSION, NONE),
          simple(Operation.LEASE, Needs.ALL_KEYS, 0, NONE),
          simple(Operation.MAP, Needs.NOTHING, 0, NONE),
          simple(Operation.RAILS, Needs.NOTHING, 0, NONE),
          simple(Operation.SCAN, Needs.KEY, ScanPage.FIRST, FIRST_SHARD),
          simple(Operation.VALIDATE, Needs.KEY, 1, new byte[16]),
          simple(Operation.RESERVE, Needs.KEY, 1, NONE),
          simple(Operation.MARK, Needs.KEY, 0, FIRST_SHARD),
          simple(Operation.MARK, Needs.ALL_KEYS, 1, FIRST_SHARD),
          simple(Operation.WATCH, Needs.KEY, 0, Arrays.copyOf(FIRST_SHARD, ShardSet.BYTES + 8)),
          new Case(
              Operation.GET_STRIPE,
              Needs.KEY,
              key -> request(Operation.GET_STRIPE, 0, 1, STRIPE, key, NONE)),
          new Case(
              Operation.STAGE,
              Needs.WRITE_ALL_KEYS,
              key -> request(Operation.STAGE, 0, 1, STRIPE, key, new byte[1])),
          new Case(
              Operation.PUT,
              Needs.WRITE_ALL_KEYS,
              key -> request(Operation.PUT, Request.STAGED, -1, 0, key, new byte[8])),
          range(Needs.KEY, key -> List.of(key, RangeQuery.after(key))),
          range(Needs.ALL_KEYS, key -> List.of(key, NONE)),
          range(Needs.ALL_KEYS, key -> List.of(NONE, key)),
          range(Needs.ALL_KEYS, key -> List.of(OWN, bytes("own0\0"))),
          commit(KeyAccess.Kind.READ),
          commit(KeyAccess.Kind.PUT),
          commit(KeyAccess.Kind.DELETE));

  @Test
  void everyOperationHasARule() {
    assertEquals(
        EnumSet.allOf(Operation.class),
        CASES.stream().map(Case::operation).collect(Collectors.toSet()));
  }

  @ParameterizedTest
  @CsvSource({"READ, true", "READ, false", "WRITE, true", "WRITE, false", "ADMIN, true"})
  void onAConnection(Role role, boolean seesAll) throws Exception {
    try (SeededNode node = new SeededNode(1, 4 << 20, 2, ScheduleSettings.OFF)) {
      node.rights = seesAll ? rights(role) : rights(role, "own/");
      for (Case each : CASES) {
        for (String key : List.of("own/key", "own", "owo/key")) {
          assertEquals(
              each.needs.isMet(role, seesAll, key.startsWith("own/")),
              statusOf(node, each.request.apply(bytes(key))) != Status.DENIED,
              each.operation + " " + each.needs + " " + key);
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"READ, true", "READ, false", "WRITE, true", "WRITE, false"})
  void byDatagram(Role role, boolean seesAll) {
    try (SeededNode node = new SeededNode(1, 4 << 20, 2, DatagramTest.ALWAYS)) {
      node.rights = seesAll ? rights(role) : rights(role, "own/");
      node.wire.carryDatagrams(0);
      Session session = node.connect();
      node.settle();
      run(node, session, call -> call.prepare(Operation.DELETE, Request.ANY_VERSION, 0).key(OWN));
      for (Case each : CASES.subList(0, 5)) {
        for (String key : List.of("own/key", "other")) {
          long before = session.counters().datagramCalls();
          long argument = each.operation == Operation.GET ? 0 : Request.ANY_VERSION;
          Call done =
              run(node, session, call -> call.prepare(each.operation, argument, 0).key(bytes(key)));
          assertEquals(before + 1, session.counters().datagramCalls());
          assertEquals(
              each.needs.isMet(role, seesAll, key.startsWith("own/")),
              !CallFailure.DENIED.equals(done.failure()),
              each.operation + " " + key);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWriterCannotUseUpTheSequencesOfAllOthers(boolean hasPrefix) throws Exception {
    try (SeededNode node = new SeededNode(1, 4 << 20, 1, ScheduleSettings.OFF)) {
      node.rights = hasPrefix ? rights(Role.WRITE, "own/") : rights(Role.WRITE);
      byte[] put = request(Operation.PUT, 0, Request.ANY_VERSION, 0, OWN, OWN);
      ByteBuffer last = Fuzzer.buffer(put.length).put(0, put);
      Request.putSequence(last, Request.size(0, 0), 1, Request.MAX_SEQUENCE, 1);
      assertEquals(Status.DENIED, statusOf(node, Rights.bytesOf(last)));
      assertEquals(Status.OK, statusOf(node, put));
    }
  }

  private static Status statusOf(SeededNode node, byte[] request) throws Exception {
    FramePeer peer = FramePeer.calling(node.wire, node.accept());
    peer.send(1, request, 0);
    for (node.settle(); peer.received.isEmpty() && !peer.isClosed(); node.settle()) {
      node.wire.advance(1_000_000);
    }
    byte[] reply = peer.received.get(0).body();
    return Reply.status(Fuzzer.buffer(reply.length).put(reply), 0, reply.length);
  }

  private static Call run(SeededNode node, Session session, UnaryOperator<Call> setUp) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(setUp.apply(new Call(done::complete)));
    for (node.settle(); !done.isDone(); node.settle()) {
      node.wire.advance(1_000_000);
    }
    return done.join();
  }

  private static Case simple(Operation operation, Needs needs, long argument, byte[] value) {
    return new Case(operation, needs, key -> request(operation, 0, argument, 0, key, value));
  }

  private static Case range(Needs needs, Function<byte[], List<byte[]>> bounds) {
    return new Case(
        Operation.RANGE,
        needs,
        key -> {
          List<byte[]> ends = bounds.apply(key);
          ByteBuffer query =
              new RangeQuery(BitSet.valueOf(FIRST_SHARD), ends.get(0), ends.get(1), false, 1)
                  .encode();
          return request(Operation.RANGE, 0, ScanPage.FIRST, 0, NONE, Rights.bytesOf(query));
        });
  }

  /** Its own key is the user's, and the one that varies is only inside it. */
  private static Case commit(KeyAccess.Kind kind) {
    return new Case(
        Operation.COMMIT,
        Needs.WRITE_KEY,
        key -> {
          ByteBuffer access = Fuzzer.buffer(KeyAccess.bytesFor(key.length, 0));
          KeyAccess.put(access, kind, key, NONE, KeyAccess.UNREAD, KeyAccess.ANY_EXPIRY, 0);
          return request(Operation.COMMIT, 0, 1, 0, OWN, Rights.bytesOf(access.flip()));
        });
  }

  private static byte[] request(
      Operation operation, int flags, long argument, long ttlMs, byte[] key, byte[] value) {
    ByteBuffer out =
        Fuzzer.buffer(
            Request.size(key.length, value.length)
                + (operation.isWrite() ? Request.SEQUENCE_BYTES : 0));
    int at = Request.putHeader(out, 0, operation, (byte) flags, key.length, argument, ttlMs);
    long writer =
        1L
            + Objects.hash(operation, flags, Arrays.hashCode(key), Arrays.hashCode(value))
            + (1L << 40);
    at = operation.isWrite() ? Request.putSequence(out, at, writer, 1, 1) : at;
    return Rights.bytesOf(out.put(at, key).put(at + key.length, value));
  }
}
