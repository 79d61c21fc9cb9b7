package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Placement;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.link.Fuzzer;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A spoilt message is refused with the declared exception, or is one that can be acted on. */
final class ControlFuzzTest {
  private static final int SEEDS = 1500;
  private static final ClusterMap MAP = mapOfThree();

  private interface Reader {
    void read(byte[] bytes) throws ProtocolException;
  }

  @Test
  void aMapThatIsAcceptedCanBeWrittenAgain() {
    fuzz(
        MapFormat.encode(MAP),
        bytes -> {
          ClusterMap map = MapFormat.decode(ByteBuffer.wrap(bytes));
          assertEquals(
              map,
              assertDoesNotThrow(() -> MapFormat.decode(ByteBuffer.wrap(MapFormat.encode(map)))));
        });
  }

  @Test
  void anAnswerThatIsAcceptedCanBeWrittenAgain() {
    for (ClusterMap map : Arrays.asList(null, MAP)) {
      fuzz(
          new ControlReply(1, 2, true, false, "a problem", map).encode(),
          bytes -> {
            ControlReply answer = ControlReply.decode(bytes);
            assertEquals(answer, assertDoesNotThrow(() -> ControlReply.decode(answer.encode())));
          });
    }
  }

  @Test
  void aHeartbeatThatIsAcceptedLeadsToASoundMap() {
    Placement first = MAP.shards().get(0);
    List<ShardReport> reports =
        List.of(new ShardReport(0, first.revision(), List.of(2L), List.of(3L), true, 2));
    byte[] request =
        new Heartbeat(
                MAP.member(first.primary()), 0, true, MAP.version(), 0, Rehearsal.CLOCK, reports)
            .encode();
    fuzz(
        Arrays.copyOfRange(request, 1, request.length),
        bytes -> {
          FailureDetector watch = new FailureDetector(0, Rehearsal.NO_COMPLAINTS);
          watch.onHeartbeat(Heartbeat.decode(ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN)), 0);
          ClusterMap next = new Planner(watch, 1).plan(MAP, VoterPlanner.of(MAP), 0);
          assertEquals(
              next,
              assertDoesNotThrow(() -> MapFormat.decode(ByteBuffer.wrap(MapFormat.encode(next)))));
        });
  }

  @Test
  void aPeersReportThatIsAcceptedCanBeWrittenAgain() {
    byte[] request = new PeerReport(1, PeerReport.Condition.WELL, 2, 3, 1, Map.of(4L, 5L)).encode();
    fuzz(
        Arrays.copyOfRange(request, 1, request.length),
        bytes -> {
          PeerReport report = PeerReport.decode(ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN));
          ByteBuffer again = ByteBuffer.wrap(report.encode()).order(LITTLE_ENDIAN).position(1);
          assertEquals(report, assertDoesNotThrow(() -> PeerReport.decode(again)));
        });
  }

  @Test
  void anIntentThatIsAcceptedCanBeWrittenAgain() {
    fuzz(
        new PeerIntent(1, 2, 3, 0, "[::1]:7400").encode(),
        bytes -> {
          PeerIntent intent = PeerIntent.decode(ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN));
          assertEquals(
              intent,
              assertDoesNotThrow(
                  () -> PeerIntent.decode(ByteBuffer.wrap(intent.encode()).order(LITTLE_ENDIAN))));
        });
  }

  private static void fuzz(byte[] sound, Reader reader) {
    int[] refused = {0};
    Fuzzer.run(
        SEEDS,
        random -> {
          // A map's variety is in its first bytes, which a choice among all of them would seldom
          // meet.
          int head = random.nextBoolean() ? sound.length : Math.min(sound.length, 256);
          byte[] spoilt = Fuzzer.spoil(Arrays.copyOf(sound, head), random);
          ByteBuffer bytes = ByteBuffer.allocate(spoilt.length + sound.length - head);
          try {
            reader.read(bytes.put(spoilt).put(sound, head, sound.length - head).array());
          } catch (ProtocolException e) {
            refused[0]++;
          }
        });
    assertTrue(refused[0] > 0 && refused[0] < SEEDS, refused[0] + " were refused");
  }

  private static ClusterMap mapOfThree() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(2);
    return cluster.map();
  }
}
