package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PeerLinkTest {
  private static final String GET = "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n";
  private static final Duration PATIENT = Duration.ofMinutes(1);

  private final LoopThread thread = new LoopThread("driver");
  private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();
  private MockServer server;
  private PeerTarget target;

  @BeforeEach
  void listen() throws IOException {
    server = new MockServer();
  }

  @AfterEach
  void stop() throws IOException {
    thread.close();
    server.close();
  }

  /** A bar stands for CR LF. */
  @ParameterizedTest
  @CsvSource({
    "valkey, *3|$3|SET|$1|k|$4|a|b|*2|$3|GET|$1|k|, +OK|$4|a|b|$-1|-OOM no room|$0||, OOM no room",
    "memcached, set k 0 0 4|a|b|get k|,"
        + " STORED|VALUE k 0 4|a|b|END|END|SERVER_ERROR busy|VALUE k 0 0||END|, SERVER_ERROR busy"
  })
  void repliesMayBeSplitAtAnyByte(String scheme, String firstTwo, String replies, String error)
      throws Exception {
    aim(scheme, PATIENT);
    String requests = firstTwo.replace("|", "\r\n");
    requests += (scheme.equals("valkey") ? GET : "get k\r\n").repeat(3);
    String stream = replies.replace("|", "\r\n");
    for (int split = 0; split < stream.length(); split++) {
      start("a\r\nb", null, null, null, null);
      if (split == 0) {
        server.accept();
      }
      assertEquals(requests, server.read(requests.length()));
      writeSplit(stream, split);
      assertEquals("", answers.take());
      assertEquals("a\r\nb", answers.take());
      assertEquals("absent", answers.take());
      assertEquals(server.address(scheme).url() + " answered: " + error, answers.take());
      assertEquals("", answers.take());
    }
  }

  @Test
  void aTransferBeginsAgainAfterAConflictAndItsRepliesMayBeSplitAtAnyByte() throws Exception {
    aim("valkey", PATIENT);
    SplittableRandom random = new SplittableRandom(1);
    long[] next = {0};
    Transfer transfer = new Transfer(16).choose(keys -> next[0]++, 2, random);
    TargetCall[] call = new TargetCall[1];
    call[0] = target.newCall(() -> answers.add(String.valueOf(call[0].error)));
    String keys = bulk(transfer.from.key) + bulk(transfer.to.key);
    String read = "*3\r\n$5\r\nWATCH\r\n" + keys + "*3\r\n$4\r\nMGET\r\n" + keys;
    String values = "+OK\r\n*2\r\n" + account(0, 500) + account(1, 0);
    for (int split = 0; split < values.length(); split++) {
      thread.await(() -> call[0].transfer(0, transfer));
      if (split == 0) {
        server.accept();
      }
      for (String result : List.of("*-1\r\n", "*1\r\n+OK\r\n")) {
        assertEquals(read, server.read(read.length()));
        writeSplit(values, split);
        String commit = server.read(135);
        long amount = VerifiableValues.stampOf(ByteBuffer.wrap(transfer.to.newValue), 0, 16);
        assertEquals(
            "*1\r\n$5\r\nMULTI\r\n*5\r\n$4\r\nMSET\r\n"
                + bulk(transfer.from.key)
                + account(0, 500 - amount)
                + bulk(transfer.to.key)
                + account(1, amount)
                + "*1\r\n$4\r\nEXEC\r\n",
            commit);
        assertTrue(amount > 0 && answers.isEmpty());
        writeSplit("+OK\r\n+QUEUED\r\n" + result, split % 19);
      }
      assertEquals("null", answers.take());
    }
  }

  @Test
  void theLargestValueTravelsBothWaysBetweenOtherCommands() throws Exception {
    aim("valkey", PATIENT);
    byte[] bytes = new byte[Limits.MAX_VALUE_BYTES];
    new SplittableRandom(1).nextBytes(bytes);
    String value = new String(bytes, ISO_8859_1);
    String bulk = "$" + bytes.length + "\r\n" + value + "\r\n";
    String requests = GET + "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n" + bulk + GET + GET;
    start(null, value, null, null);
    server.accept();
    assertTrue(requests.equals(server.read(requests.length())));
    server.write("$-1\r\n+OK\r\n" + bulk + "$1\r\nz\r\n");
    assertEquals("absent", answers.take());
    assertEquals("", answers.take());
    assertTrue(value.equals(answers.take()));
    assertEquals("z", answers.take());
  }

  @Test
  void aRefusalBeforeTheValueIsSentKeepsItsText() throws Exception {
    aim("memcached", PATIENT);
    start("v".repeat(Limits.MAX_VALUE_BYTES));
    server.accept();
    server.read(10);
    server.write("SERVER_ERROR object too large for cache\r\n");
    assertNext("SERVER_ERROR object too large for cache");
  }

  @Test
  void silenceFailsAllThatIsInFlight() throws Exception {
    aim("valkey", Duration.ofMillis(20));
    start(null, "v");
    assertNext("no answer within 20 ms from valkey://127.0.0.1:");
    assertNext("no answer within 20 ms");
  }

  @ParameterizedTest
  @CsvSource({
    "$5|ab, the server closed the connection",
    "ERROR|, check the scheme of --target",
    "+OK|, the reply '+OK' is not expected",
    "$1|abc|, does not end where its length says",
    "$99999999999|, not from 0 to 16 MiB",
    "$|, not from 0 to 16 MiB"
  })
  void aBrokenConnectionFailsItsCommandsAndTheNextConnectsAgain(String reply, String cause)
      throws Exception {
    aim("valkey", PATIENT);
    start(null, null);
    server.accept();
    server.read(2 * GET.length());
    server.write(reply.replace("|", "\r\n"));
    server.hangUp();
    assertNext(cause);
    assertNext(cause);

    start((String) null);
    server.accept();
    assertEquals(GET, server.read(GET.length()));
    server.write("$1\r\nv\r\n");
    assertEquals("v", answers.take());
  }

  @Test
  void aServerThatWantsAPasswordFailsTheConnecting() throws Exception {
    aim("redis", PATIENT);
    thread.execute(() -> target.connect(0, answers::add));
    server.accept();
    server.read(1);
    server.write("-NOAUTH Authentication required.\r\n");
    assertNext("answered: NOAUTH");
  }

  private void aim(String scheme, Duration timeout) throws IOException {
    target = new PeerTarget(thread, server.address(scheme), null, 1, timeout);
  }

  /** In one pass: a PUT of each value, or for null a GET. */
  private void start(String... values) {
    thread.await(
        () -> {
          for (String value : values) {
            TargetCall[] exchange = new TargetCall[1];
            exchange[0] = target.newCall(() -> answers.add(describe(exchange[0])));
            if (value == null) {
              exchange[0].get(0, buffer("k"));
            } else {
              exchange[0].put(0, buffer("k"), buffer(value));
            }
          }
        });
  }

  private static String account(long key, long balance) {
    ByteBuffer value = ByteBuffer.allocate(16);
    VerifiableValues.write(key, balance, value, value.capacity());
    return bulk(value.array());
  }

  private static String bulk(byte[] bytes) {
    return "$" + bytes.length + "\r\n" + new String(bytes, ISO_8859_1) + "\r\n";
  }

  private void writeSplit(String text, int split) throws Exception {
    server.write(text.substring(0, split));
    letTheLinkRead();
    server.write(text.substring(split));
  }

  private void letTheLinkRead() throws InterruptedException {
    Thread.sleep(1);
    thread.await(() -> {});
  }

  private void assertNext(String part) throws InterruptedException {
    String answer = answers.take();
    assertTrue(answer.contains(part), answer);
  }

  private static String describe(TargetCall done) {
    if (done.error != null) {
      return done.error;
    }
    byte[] value = new byte[done.valueLength];
    done.valueBuffer.get(done.valueOffset, value);
    return done.found ? new String(value, ISO_8859_1) : "absent";
  }

  private static ByteBuffer buffer(String text) {
    return ByteBuffer.wrap(text.getBytes(ISO_8859_1));
  }
}
