package io.batonkv.loadgen.report;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.load.DriverCounts;
import java.util.List;
import org.HdrHistogram.Histogram;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
  private static final Result.Faults NO_FAULTS = new Result.Faults(0, null, 0, null);

  @Test
  void jsonHasThePromisedFields() {
    assertEquals(
        """
        {
          "fabric": "rdma",
          "simulated": false,
          "figure": "emulated",
          "workload": "b",
          "clients": 2,
          "depth": 16,
          "valueSize": 64,
          "schedule": "off",
          "ops": 30000000,
          "opsPerSecond": 15000000.0,
          "errors": 0,
          "misses": 1,
          "verifyFailures": 0,
          "latencyMicros": {
            "p50": 1.5,
            "p99": 20.0,
            "p999": 3000.0,
            "max": 4000000.0
          },
          "oneSidedGetShare": 0.75,
          "readsPerGet": 1.25,
          "fairness": 0.9,
          "linksPerMilli": 70.5,
          "window": 64,
          "turns": 9,
          "turnWaitMicros": {
            "p50": 1.0,
            "p99": 2.0,
            "max": 4.0
          },
          "replay": {
            "entries": 128,
            "missRatio": 0.25
          },
          "rate": {
            "target": 20000000,
            "kept": false,
            "unsent": 7
          },
          "target": "baton",
          "blocking": false,
          "readBytesPerGet": 320.5,
          "datagramShare": 0.0,
          "thinkMicros": 0.0
        }
        """,
        JsonReport.of(busy("b")));
  }

  @Test
  void theTableSaysWhatKindOfFigureItIsAndThatTheRateWasMissed() {
    String table = TableReport.of(busy("b"));
    assertTrue(table.contains("emulated"), table);
    assertTrue(table.contains("20,000,000 ops/s was NOT kept: 7 operations"), table);
    assertTrue(table.contains("p50 1.5 us, p99 20.0 us, p99.9 3.00 ms, max 4.00 s"), table);
  }

  @Test
  void csvNamesNestedFieldsWithADot() {
    List<String> lines = CsvReport.of(List.of(busy("b"), busy("c"))).lines().toList();
    assertEquals(3, lines.size());
    assertTrue(lines.get(0).contains(",latencyMicros.p999,"), lines.get(0));
    assertTrue(lines.get(2).startsWith("\"rdma\",false,\"emulated\",\"c\",2,16,64,"), lines.get(2));
  }

  @ParameterizedTest
  @ValueSource(strings = {"=1+1", "+1", "-1", "@a", " =1", "\tx"})
  void csvKeepsASpreadsheetFromRunningAFileName(String name) {
    String csv = CsvReport.of(List.of(busy(name + ",\"")));
    assertTrue(csv.contains(",\"'" + name + ",\"\"\","), csv);
  }

  @Test
  void aFileNameStaysText() {
    Result result = busy("a\"\\\n\033é%s");
    assertTrue(JsonReport.of(result).contains("\"a\\\"\\\\\\n\\u001B\\u00E9%s\""));
    assertTrue(TableReport.of(result).contains("a\"\\\\n\\x1bé%s"));
  }

  @Test
  void aRunThatDidNothingPrintsOnlyNumbers() {
    Result idle =
        new Result(
            setup("write"),
            0,
            false,
            0,
            Latency.of(new Histogram(3)),
            DriverCounts.fairness(new long[2]),
            new Result.Gets(0, 0, 0, 0, 0, 0),
            NO_FAULTS,
            null,
            Turns.NONE,
            null,
            null);
    String both = JsonReport.of(idle) + TableReport.of(idle);
    assertFalse(both.contains("NaN") || both.contains("Infinity"), both);
    assertTrue(both.contains("\"readsPerGet\": 0.0"), both);
  }

  @Test
  void fairnessRunsFromOneOverNToOne() {
    assertEquals(1.0, DriverCounts.fairness(new long[] {4_000_000_000L, 4_000_000_000L}));
    assertEquals(0.25, DriverCounts.fairness(new long[] {9, 0, 0, 0}));
    assertEquals(0.8, DriverCounts.fairness(new long[] {1, 3}));
  }

  private static Result busy(String workload) {
    return new Result(
        setup(workload),
        2_000_000_000,
        false,
        30_000_000,
        new Latency(1.5, 20, 3000, 4e6),
        0.9,
        new Result.Gets(4, 3, 5, 1282, 1, 0),
        NO_FAULTS,
        new Result.Rate(20_000_000, false, 7),
        new Turns(64, 9, new Latency(1, 2, 3, 4), 70.5, List.of()),
        new Result.Replayed(128, 0.25),
        null);
  }

  private static Result.Setup setup(String workload) {
    return new Result.Setup(
        "rdma",
        "it was asked for",
        Figure.EMULATED,
        workload,
        "100% read",
        "zipfian",
        10,
        64,
        2,
        16,
        "off",
        0,
        true,
        Result.Setup.BATON,
        false,
        0);
  }
}
