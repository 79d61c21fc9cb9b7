package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class SweepCommandTest {
  private static final String BRIEF = " --keys 100 --warmup 0 --verify";

  @TempDir Path directory;
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  @Test
  void aModelledSweepWritesEveryFormWithItsLabel() throws IOException {
    assertExits(
        0,
        "--fabric model --duration 200us --clients 1,50 --schedule off,auto,fixed,stateless --json DIR/json --csv DIR/csv --report DIR/html --chart DIR/svg");
    assertEquals(8, read("json").split("\"simulated\": true", -1).length - 1);
    assertEquals(9, read("csv").lines().count());
    for (String text : List.of(out.toString(), read("csv"), read("html"), read("svg"))) {
      assertTrue(text.contains("modelled"), text);
    }
  }

  @Test
  void aWrongPointIsRefusedBeforeAnyRuns() {
    assertExits(2, "--fabric model --max-wait 1ms,2h");
    assertEquals(1, err.toString().lines().count(), err::toString);
  }

  @Test
  void aPointThatFailsCostsNoOther() throws IOException {
    try (Node node = Node.start(tcpNode().maxData(1 << 20).build())) {
      assertExits(
          3,
          "--duration 50ms --workload c --value-size 16,2m,32 --json DIR/json --report DIR/html --nodes 127.0.0.1:"
              + node.port());
    }
    assertTrue(read("json").matches("(?s)\\[.*\"valueSize\": 16,.*\"valueSize\": 32,.*]\n"));
    assertTrue(
        read("html").contains("point 2 of 3 (--value-size 2m) failed: cannot load"), err::toString);
  }

  @Test
  void againstOneRunningNodeAutoTakesItsTurnsAndOffIgnoresThem() throws IOException {
    ScheduleSettings pinned = new ScheduleSettings(true, ScheduleSettings.DEFAULT_MAX_WAIT, 2);
    // Counted, since a node that stalls could let a short time pass without one turn.
    Files.writeString(directory.resolve("workload"), "operationcount=10000\nfieldcount=1\n");
    try (Node node = Node.start(tcpNode().schedule(pinned).build())) {
      assertExits(
          0,
          "--workload DIR/workload --clients 20 --threads 2 --schedule off,auto --replay-cache 4 --json - --nodes 127.0.0.1:"
              + node.port());
    }
    assertTrue(
        out.toString()
            .matches(
                "(?s).*\"window\": 0,\\s+\"turns\": 0,.*\"window\": 2,\\s+\"turns\": [1-9].*\"replay\".*"),
        out::toString);
  }

  private static NodeSettings.Builder tcpNode() {
    return NodeSettings.builder().port(0).fabrics(List.of("tcp"));
  }

  private void assertExits(int status, String flags) {
    String[] args =
        Stream.of(("sweep " + flags + BRIEF).split(" ", -1))
            .map(word -> word.replace("DIR", directory.toString()))
            .toArray(String[]::new);
    assertEquals(status, InProcess.loadgen(out, err, args), err::toString);
  }

  private String read(String name) throws IOException {
    return Files.readString(directory.resolve(name));
  }
}
