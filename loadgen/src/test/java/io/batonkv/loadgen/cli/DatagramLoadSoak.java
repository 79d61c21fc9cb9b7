package io.batonkv.loadgen.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.rdma.FaultyWire;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.OutputStreamWriter;
import java.io.StringWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Many clients, and a cluster under faults, by datagram on a wire that mistreats them. */
@Tag("rdma")
class DatagramLoadSoak {
  private static final String NODE = FaultyWire.NODE.getHostAddress();
  private static final String CLIENT = FaultyWire.CLIENT.getHostAddress();

  /**
   * With the larger values each reply is a datagram, and more come at once than a port has room
   * for.
   */
  @ParameterizedTest
  @ValueSource(ints = {32, 800})
  void aHundredClientsAtDepth32RunOnFourWorkersWithNoError(int valueBytes) throws Exception {
    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .fabrics(List.of("rdma"))
            .set(Settings.RDMA_ADDRESSES, List.of(FaultyWire.NODE))
            .set(Settings.SCHEDULE, ScheduleSettings.Policy.DATAGRAMS)
            .lease(Duration.ofMinutes(1))
            .workers(4)
            .build();
    try (Node node = Node.start(settings)) {
      String json =
          passesOnAFaultyWire(
              "run --fabric rdma --workload b --verify --keys 2000 --clients 100 --depth 32"
                  + " --warmup 3s --duration 10s --json - --value-size %d --rdma-addresses %s --nodes 127.0.0.1:%d"
                      .formatted(valueBytes, CLIENT, node.port()));

      assertTrue(json.contains("\"errors\": 0,") && json.contains("\"verifyFailures\": 0,"), json);
      assertTrue(json.matches("(?s).*\"datagramShare\": (1|0\\.[5-9]).*"), json);
    }
  }

  @Test
  void everyKeyIsLinearizableThroughFiveMinutesOfPauses() throws Exception {
    passesOnAFaultyWire(
        "check --fabric rdma --datagrams --faults pause --duration 5m --lease 10s --rdma-wire "
            + NODE
            + ","
            + CLIENT);
  }

  /** Returns what the command printed. */
  private static String passesOnAFaultyWire(String command) throws Exception {
    StringWriter out = new StringWriter();
    Writer err = new OutputStreamWriter(System.err, UTF_8);
    try (FaultyWire wire = new FaultyWire()) {
      int status = InProcess.loadgen(out, err, command.split(" ", -1));
      FaultyWire.Counts counts = wire.counts();
      System.out.println(out.toString() + counts);
      assertEquals(0, status);
      assertTrue(counts.lostDatagrams() > 50, counts::toString);
    }
    return out.toString();
  }
}
