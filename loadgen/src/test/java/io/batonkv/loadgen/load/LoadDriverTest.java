package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import io.batonkv.client.BatonClient;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Turns;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The engine on real sessions and a real node, with faults planted between loading and running. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LoadDriverTest {
  private static final int KEYS = 20;
  private static final int CLIENTS = 3;
  private static final int OPERATIONS = 2000;
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private static Node node;
  private static BatonClient other;

  private final LoopThread thread = new LoopThread("driver");
  private final Dialer dialer =
      new Dialer(thread, new DialSettings("tcp", Credentials.NONE, TIMEOUT, CLIENTS));
  private Connector connector = dialer.to(List.of(node.address()));
  private Duration timeout = TIMEOUT;
  private Experiment experiment;
  private LoadDriver driver;

  @BeforeAll
  static void startNode() throws IOException {
    node =
        Node.start(NodeSettings.builder().port(0).fabrics(List.of("tcp")).maxData(8 << 20).build());
    other = BatonClient.connect("127.0.0.1:" + node.port());
  }

  @AfterAll
  static void stopNode() throws IOException {
    other.close();
    node.close();
  }

  @AfterEach
  void stopThreadAndEmptyNode() {
    dialer.close();
    thread.close();
    other.scan(new byte[0]).forEach(entry -> other.delete(entry.key()));
  }

  @ParameterizedTest
  @CsvSource({"a,0", "b,1", "c,64", "d,64", "e,64", "f,100", "write,20000"})
  void everyWorkloadDoesExactlyItsOperationsWithNoFault(String workload, int valueBytes) {
    load(workload, valueBytes);
    Result result = measure();
    assertEquals(new Result.Faults(0, null, 0, null), result.faults());
    assertEquals(OPERATIONS, result.ops());
    assertEquals(0, result.gets().misses());
    assertEquals(workload.matches("e|write"), result.gets().count() == 0);
  }

  @Test
  void insertsAddKeysWithNoGap() {
    load("d", 8);
    measure();
    long keys = experiment.keys.existing();
    assertTrue(keys > KEYS + OPERATIONS / 40, "only " + keys);
    assertNotNull(other.get(key(keys - 1)));
    assertNull(other.get(key(keys)));
  }

  @Test
  void aReadModifyWriteBothReadsAndWrites() {
    load("f", 8);
    long loaded = other.getEntry(key(1)).version();
    assertTrue(measure().gets().count() >= OPERATIONS);
    assertTrue(other.getEntry(key(1)).version() > loaded);
  }

  @Test
  void anOpenLoopRunsTheWorkloadToo() {
    prepare("b", 64, OPERATIONS, 20_000);
    await(() -> driver.load(Loader.Mode.WRITE));
    Result result = measure();
    assertEquals(OPERATIONS, result.ops());
    assertEquals(20_000, result.rate().target());
    assertFalse(result.faults().any());
  }

  @Test
  void aRateThatNoNodeCouldKeepIsReportedAsMissed() {
    prepare("b", 64, OPERATIONS, Workload.MAX_RATE);
    await(() -> driver.load(Loader.Mode.WRITE));
    Result.Rate rate = measure().rate();
    assertFalse(rate.kept());
    assertTrue(rate.unsent() > OPERATIONS, rate::toString);
  }

  @Test
  void aForeignValueIsCaught() {
    load("c", 64);
    other.put(key(1), other.get(key(2)));
    assertCaught("baton~0000000001 has a torn or foreign value");
  }

  @Test
  void anAuditFindsMoneyThatNoTransferMoved() {
    load("transfer", 16);
    long before = await(driver::audit);
    ByteBuffer value = ByteBuffer.wrap(other.get(key(KEYS - 1)));
    VerifiableValues.write(KEYS - 1, VerifiableValues.stampOf(value, 0, 16) + 7, value, 16);
    other.put(key(KEYS - 1), value.array());
    DriverCounts counts = new DriverCounts(0);
    counts.verifyTotal(before, await(driver::audit));
    assertEquals(1, counts.faults());
    assertEquals(before + 7, await(driver::audit));
  }

  @Test
  void aTornValueIsCaught() {
    load("c", 128);
    byte[] torn = other.get(key(1));
    OperationPool writer =
        new OperationPool(new SessionTarget(List.of()), experiment, new DriverCounts(0), () -> 42);
    writer.takeValue(1).get(64, torn, 64, 64);
    other.put(key(1), torn);
    assertCaught("baton~0000000001 has a torn or foreign value");
  }

  @Test
  void aMissingKeyIsCaughtAndCountedAsAMiss() {
    load("c", 64);
    other.delete(key(1));
    assertTrue(assertCaught("baton~0000000001 is missing").gets().misses() > 0);
  }

  @Test
  void aKeyThatARangeLeavesOutIsCaught() {
    load("e", 64);
    other.delete(key(7));
    assertCaught("baton~0000000007 is missing from a range");
  }

  @Test
  void anAcknowledgedWriteThatTheNodeLostIsCaught() {
    load("c", 64);
    long loaded = other.getEntry(key(1)).version();
    assertEquals(loaded, experiment.verifier.floor(1));
    assertNull(experiment.verifier.checkWrite(1, loaded, loaded + 1));
    assertCaught("baton~0000000001 is stale");
  }

  @Test
  void aVersionThatWentBackIsCaught() {
    load("write", 64);
    assertNull(experiment.verifier.checkWrite(1, 0, Long.MAX_VALUE));
    assertCaught("baton~0000000001 did not grow");
  }

  @Test
  void aFullNodeEndsTheLoadWithItsCause() {
    prepare("c", 1 << 20, OPERATIONS, Plan.CLOSED_LOOP);
    Throwable cause =
        assertThrows(CompletionException.class, () -> await(() -> driver.load(Loader.Mode.WRITE)))
            .getCause();
    assertTrue(cause.getMessage().matches("cannot load baton~\\d+: .*full.*"), cause::getMessage);
  }

  @Test
  void aRunOnADeadNodeEndsWithErrors() {
    connector = () -> CompletableFuture.failedFuture(new IOException("nobody is there"));
    timeout = Duration.ofMillis(20);
    prepare("d", 64, 50, Plan.CLOSED_LOOP);
    Result result = measure();
    assertEquals(0, result.ops());
    assertTrue(result.faults().errors() >= 50);
    assertTrue(result.faults().firstError().contains("no answer"), result.faults()::toString);
  }

  @Test
  void anOperationAllocatesNextToNothing() {
    int operations = 100_000;
    prepare("a", 64, operations, Plan.CLOSED_LOOP);
    await(() -> driver.load(Loader.Mode.WRITE));
    long before = allocatedBytes();
    await(() -> driver.measure(List.of()));
    // The smallest object has 16 bytes. What is left is pools growing, and the JDK's selector.
    long perOperation = (allocatedBytes() - before) / operations;
    assertTrue(perOperation < 16, perOperation + " bytes");
  }

  private long allocatedBytes() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    return CompletableFuture.supplyAsync(threads::getCurrentThreadAllocatedBytes, thread).join();
  }

  private Result assertCaught(String problem) {
    Result result = measure();
    assertEquals(0, result.faults().errors());
    assertTrue(
        String.valueOf(result.faults().firstVerifyFailure()).startsWith(problem),
        result.faults()::toString);
    return result;
  }

  private void load(String workload, int valueBytes) {
    prepare(workload, valueBytes, OPERATIONS, Plan.CLOSED_LOOP);
    await(() -> driver.load(Loader.Mode.WRITE));
  }

  private void prepare(String name, int valueBytes, long operations, long rate) {
    Workload workload = Workload.of(name);
    experiment =
        new Experiment(
            new Plan(
                workload.mix(),
                workload.distribution(),
                KEYS,
                valueBytes,
                CLIENTS,
                16,
                0,
                Plan.UNLIMITED,
                operations,
                rate,
                Plan.Arrivals.POISSON,
                0,
                true,
                1));
    List<Session> sessions =
        Stream.generate(
                () ->
                    new Session(
                        thread.loop(),
                        connector,
                        new SessionSettings(timeout, 1, Sender.ignoringTurns(TurnObserver.NONE)),
                        SessionIdentity.fresh(thread.loop())))
            .limit(CLIENTS)
            .toList();
    driver =
        new LoadDriver(
            thread.loop(), new SessionTarget(sessions), experiment, new DriverShare(0, 1));
  }

  private Result measure() {
    Result.Setup setup =
        new Result.Setup(
            "",
            "",
            Figure.MEASURED,
            "",
            "",
            "",
            0,
            0,
            0,
            0,
            "",
            0,
            true,
            Result.Setup.BATON,
            false,
            0);
    return DriverCounts.sum(
        experiment.plan, setup, List.of(await(() -> driver.measure(List.of()))), Turns.NONE, null);
  }

  private <T> T await(Supplier<CompletableFuture<T>> stage) {
    return CompletableFuture.completedFuture(stage).thenComposeAsync(Supplier::get, thread).join();
  }

  private static byte[] key(long number) {
    return Keys.name(number).getBytes(US_ASCII);
  }
}
