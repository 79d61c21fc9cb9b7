package io.batonkv.server.stats;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.link.Loop;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

final class RequestMeterTest {
  private static final long MS = 1_000_000;

  private long nowNs = MS;
  private final Loop loop = new Loop(() -> nowNs);
  private final NodeStats stats = new NodeStats(10 * MS);
  private final RequestMeter meter = new RequestMeter(loop, stats);
  private final SlowLog slowLog = stats.slowLogs().get(0);

  @Test
  void aBusyWorkerTimesFewRequestsAndCountsAll() throws ProtocolException {
    Request get = request(Operation.GET, "key");
    int samples = 0;
    long workNs = 0;
    for (int i = 0; i < 4_000_000; i++) {
      boolean timed = meter.begin(get, "client", nowNs);
      nowNs += i % 10 == 0 ? 1500 : 100;
      samples += timed ? 1 : 0;
      workNs += timed ? meter.end(get) : 0;
    }

    TimeHistogram.Reading times = stats.latency(Operation.GET).read();
    assertTrue(samples < 2000, samples + " samples");
    assertEquals(4e6, (double) times.count(), 8192);
    assertEquals(960.0 * MS, (double) workNs, 96.0 * MS);
    assertEquals(1000, times.quantileNs(0.85));
    assertEquals(2000, times.quantileNs(0.95));

    nowNs += 60 * MS;
    pass();
    assertTrue(meter.begin(get, "client", nowNs), "an idle worker times every request");
  }

  @Test
  void everySlowWriteIsLoggedWithWhatItWaitedFor() throws ProtocolException {
    pass();
    RequestTimer[] writes = new RequestTimer[1000];
    for (int i = 0; i < writes.length; i++) {
      meter.begin(request(Operation.PUT, "key"), "client", nowNs);
      writes[i] = new RequestTimer();
      meter.postpone(writes[i]);
    }
    sleep(4 * MS);
    List.of(writes).forEach(write -> write.onLogged(loop.recentNs()));
    sleep(20 * MS);
    for (int i = 0; i < writes.length; i++) {
      byte[] key = (i + "-".repeat(100)).getBytes(UTF_8);
      assertTrue(meter.wants(writes[i]));
      meter.finish(writes[i], new Item().key(ByteBuffer.wrap(key), 0, key.length));
    }

    assertEquals(1000, stats.latency(Operation.PUT).read().count());
    assertEquals(List.of(1000L, 0L), List.of(slowLog.requests(), slowLog.pauses()));
    assertEquals(SlowLog.ENTRIES, slowLog.read().size());
    SlowLog.SlowRequest last = slowLog.read().get(0);
    assertEquals(
        List.of(24 * MS, 4 * MS, 20 * MS), List.of(last.timeNs(), last.logNs(), last.copiesNs()));
    assertEquals("999" + "-".repeat(61), new String(last.key(), UTF_8));
    assertEquals(103, last.keyLength());
  }

  @Test
  void aLongPassIsLoggedOnceAndASleepIsNot() {
    pass();
    sleep(1000 * MS);
    pass();
    nowNs += 12 * MS;
    pass();
    meter.poll();
    pass();

    assertEquals(1, slowLog.pauses());
    assertNull(slowLog.read().get(0).operation());
    assertEquals(12 * MS, slowLog.read().get(0).timeNs());
  }

  private void pass() {
    loop.doWork();
    meter.poll();
  }

  private void sleep(long timeNs) {
    loop.onWait();
    nowNs += timeNs;
  }

  private static Request request(Operation operation, String key) throws ProtocolException {
    ByteBuffer bytes = ByteBuffer.allocate(100).order(LITTLE_ENDIAN);
    int at = Request.putHeader(bytes, 0, operation, (byte) 0, key.length(), 0, 0);
    at = operation.isWrite() ? Request.putSequence(bytes, at, 1, 1, 1) : at;
    return new Request().wrap(bytes.put(at, key.getBytes(UTF_8)), 0, at + key.length());
  }
}
