package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkloadTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "A|50% read, 50% update|ZIPFIAN",
        "b|95% read, 5% update|ZIPFIAN",
        "c|100% read|ZIPFIAN",
        "d|95% read, 5% insert|LATEST",
        "f|50% read, 50% read-modify-write|ZIPFIAN",
        "write|100% update|ZIPFIAN"
      })
  void namedWorkloadsHaveYcsbsMixes(String name, String mix, Distribution distribution) {
    assertEquals(mix, Workload.of(name).mix().describe());
    assertEquals(distribution, Workload.of(name).distribution());
  }

  @Test
  void operationsAreDrawnInProportion() {
    Mix mix = new Mix(1, 2, 3, 4);
    SplittableRandom random = new SplittableRandom(1);
    Map<OperationKind, Integer> counts = new EnumMap<>(OperationKind.class);
    for (int i = 0; i < 100_000; i++) {
      counts.merge(mix.next(random), 1, Integer::sum);
    }
    assertEquals(10_000, counts.get(OperationKind.READ), 600);
    assertEquals(20_000, counts.get(OperationKind.UPDATE), 600);
    assertEquals(30_000, counts.get(OperationKind.INSERT), 600);
    assertEquals(40_000, counts.get(OperationKind.READ_MODIFY_WRITE), 600);
  }

  @Test
  void aYcsbFileGivesMixSizesAndLimits() throws IOException {
    Workload workload =
        read(
            """
            workload=site.ycsb.workloads.CoreWorkload
            recordcount=500
            operationcount=2000
            readallfields=true
            readproportion=0.75
            insertproportion=.25
            scanproportion=0
            requestdistribution=Latest
            fieldcount=4
            fieldlength=8
            maxexecutiontime=30
            target=100
            redis.port=1
            """);
    assertEquals(
        new Workload(
            workload.name(),
            new Mix(3, 0, 1, 0),
            Distribution.LATEST,
            500,
            32,
            2000L,
            Duration.ofSeconds(30),
            100L,
            List.of("readallfields", "redis.port")),
        workload);
  }

  @Test
  void keysOfOtherYcsbVersionsAreListedAsHavingNoEffect() throws IOException {
    Workload workload = read("recordcount=5\nmaxscanrate=100\nbatchsize=1\nhistogram.buckets=1000");
    assertEquals(List.of("maxscanrate", "batchsize", "histogram.buckets"), workload.ignoredKeys());
  }

  @Test
  void theFileOfWorkloadEIsTheNamedOne() throws IOException {
    Mix mix = read("scanproportion=0.95\ninsertproportion=0.05\nmaxscanlength=100").mix();
    assertEquals("95% range, 5% insert", mix.describe());
    assertEquals(Workload.of("e").mix(), mix);
  }

  @Test
  void whatAFileLeavesOutHasYcsbsDefault() throws IOException {
    Workload workload = read("operationcount=0");
    assertEquals("95% read, 5% update", workload.mix().describe());
    assertEquals(Distribution.UNIFORM, workload.distribution());
    assertEquals(1000, workload.valueBytes());
    assertNull(workload.operations());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "'scanproportion=1\nscanlengthdistribution=zipfian'|line 2: scanlengthdistribution",
        "'scanproportion=1\nmaxscanlength=0'|out of range",
        "readproprtion=1|the nearest is readproportion",
        "readproportion=0,5|line 1: readproportion: '0,5' is not a proportion",
        "readproportion=NaN|not a proportion",
        "requestdistribution=hotspot|is not one of uniform, zipfian, latest",
        "fieldlengthdistribution=zipfian|all values have one size",
        "fieldlength=2000000|over the largest value",
        "recordcount=-1|out of range",
        "table=usertable|describes no workload"
      })
  void aFileThatCannotBeHonouredIsRefusedWithTheCause(String line, String cause) {
    String message = assertThrows(UsageException.class, () -> read(line)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  @ParameterizedTest
  @CsvSource({"g,from a to f", "z,is not a file"})
  void anUnknownNameIsRefusedWithTheCause(String name, String cause) {
    String message = assertThrows(UsageException.class, () -> Workload.of(name)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  private Workload read(String text) throws IOException {
    return Workload.of(Files.writeString(directory.resolve("workload"), text).toString());
  }
}
