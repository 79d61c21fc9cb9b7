package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
    for (String text :
        List.of(out.toString(), read("json"), read("csv"), read("html"), read("svg"))) {
      for (String part : List.of("baton-loadgen sweep --fabric model", "Baton ", " cores of ")) {
        assertTrue(text.contains(part), text);
      }
    }
  }

  @Test
  void aVariedSettingReachesTheNodeAndRepeatsHaveASpread() throws IOException {
    assertExits(
        0,
        "--fabric model --duration 100us --vary inline-size=0,240 --vary workload=c,write --repeat 3 --csv DIR/csv --chart DIR/svg");
    List<CSVRecord> rows =
        CSVFormat.DEFAULT
            .builder()
            .setHeader()
            .get()
            .parse(new StringReader(read("csv")))
            .getRecords();
    assertEquals(
        List.of("0 c 3", "0 write 3", "240 c 3", "240 write 3"),
        rows.stream()
            .map(
                row ->
                    row.get("varied.inline-size")
                        + " "
                        + row.get("workload")
                        + " "
                        + row.get("runs"))
            .toList());
    // An entry that is not in its bucket takes a second READ to find.
    assertTrue(number(rows.get(0), "readsPerGet") > number(rows.get(2), "readsPerGet"));
    assertTrue(number(rows.get(0), "readBytesPerGet") > 64 * number(rows.get(0), "readsPerGet"));
    CSVRecord row = rows.get(0);
    assertTrue(number(row, "spread.opsPerSecond.min") <= number(row, "opsPerSecond"));
    assertTrue(number(row, "opsPerSecond") <= number(row, "spread.opsPerSecond.max"));
    assertTrue(number(row, "spread.opsPerSecond.min") < number(row, "spread.opsPerSecond.max"));
    assertTrue(read("svg").contains("inline-size=240 workload=write"));
  }

  @Test
  void aVariedDataDirectoryKeepsWhatItHeldAndGainsNothing() throws IOException {
    Files.writeString(directory.resolve("mine"), "");
    assertExits(0, "--fabric tcp --duration 20ms --vary data-dir=DIR --vary fsync=never");
    assertEquals(List.of("mine"), List.of(directory.toFile().list()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--vary spin|has no values",
        "--vary spinn=0|the nearest that can is spin",
        "--vary spin=0,1h|--vary spin: 1h is out of range",
        "--vary workload=a,z|--vary workload: ",
        "--vary workers=1,2 --workers 1|given twice",
        "--vary spin=0 --nodes 127.0.0.1:1|leave out --nodes",
        "--vary join=127.0.0.1:1|joins nothing else",
        "--vary fsync=never --fabric model|a modelled node has no such setting",
        "--vary fabric=tcp,model|sweep the model on its own"
      })
  void aWrongVariationIsOneLineWithTheCause(String flags, String cause) {
    assertExits(2, flags);
    assertEquals(1, err.toString().lines().count(), err::toString);
    assertTrue(err.toString().contains(cause), err::toString);
  }

  private static double number(CSVRecord row, String column) {
    return Double.parseDouble(row.get(column));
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
    ScheduleSettings pinned =
        new ScheduleSettings(ScheduleSettings.Policy.AUTO, ScheduleSettings.DEFAULT_MAX_WAIT, 2);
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
