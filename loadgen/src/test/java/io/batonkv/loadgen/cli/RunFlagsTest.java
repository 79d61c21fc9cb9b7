package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.Plan;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunFlagsTest {
  @TempDir Path directory;

  @Test
  void aFileBeatsTheDefaultsAndFlagsBeatTheFile() throws IOException {
    String file =
        Files.writeString(directory.resolve("w"), "recordcount=5\noperationcount=7\ntarget=9")
            .toString();
    Plan filed = settings(Defaults.HOST, "--workload", file).plan();
    assertEquals(5, filed.keys());
    assertEquals(1000, filed.valueBytes());
    assertEquals(7, filed.operations());
    assertEquals(Plan.UNLIMITED, filed.durationNs());
    assertEquals(9, filed.rate());

    Plan flagged =
        settings(
                Defaults.HOST,
                "--keys=6",
                "--value-size=0",
                "--duration=1s",
                "--rate=10",
                "--distribution=Latest",
                "--workload",
                file)
            .plan();
    assertEquals(6, flagged.keys());
    assertEquals(0, flagged.valueBytes());
    assertEquals(Plan.UNLIMITED, flagged.operations());
    assertEquals(1_000_000_000, flagged.durationNs());
    assertEquals(10, flagged.rate());
    assertEquals(Distribution.LATEST, flagged.distribution());
  }

  @Test
  void fewerKeysAreLoadedInTheGuestAndWhenValuesAreLarge() {
    assertEquals(100_000, settings(Defaults.HOST).plan().keys());
    assertEquals(10_000, settings(Defaults.GUEST).plan().keys());
    assertEquals(256, settings(Defaults.HOST, "--value-size=1m").plan().keys());
  }

  @Test
  void theModelsTimesFollowItsNic() {
    Plan plan = settings(Defaults.GUEST, "--fabric=model", "--nic=cx3").plan();
    assertEquals(443_700_000, plan.warmupNs());
    assertEquals(500_000_000, plan.durationNs());
    assertEquals(8, plan.depth());
  }

  @Test
  void aSweepTriesEachLongestWaitOnlyWhereLinksWait() {
    RunFlags flags = new RunFlags();
    var given = Loadgen.parser(flags).parseArgs("--schedule=off,auto,OFF", "--max-wait=1ms, 2ms");
    assertEquals(
        List.of(
            "--schedule off", "--schedule auto --max-wait 1ms", "--schedule auto --max-wait 2ms"),
        new Variations(flags, List.of(), given)
            .points(Defaults.HOST).stream().map(Variations.Point::name).toList());
  }

  @Test
  void noThreadIsLeftWithoutALink() {
    assertEquals(3, settings(Defaults.HOST, "--threads=8", "--clients=3").threads());
  }

  @Test
  void helpListsEachFlagByItsPlainName() {
    StringWriter out = new StringWriter();
    assertEquals(0, InProcess.loadgen(out, new StringWriter(), "run", "--help"));
    assertTrue(out.toString().contains("--clients=N"), out::toString);
    assertTrue(out.toString().contains("-h, --help "), out::toString);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--clients 0|--clients: 0 is out of range",
        "--duration 10|--duration: '10' is not a duration",
        "--value-size 17m|over the most, 16,777,216",
        "--workload e --target valkey://127.0.0.1:1|has no ranges",
        "--fabric modle|choose one of auto, shm, rdma, tcp, model",
        "--fabric model --nodes 127.0.0.1|leave out --nodes",
        "--fabric model --nic cx7|is not one of cx3, cib, cx5, cx6",
        "--nic cx5|add --fabric model",
        "--schedule fixed|add --fabric model",
        "--schedule on|use auto, off, turns or datagrams",
        "--fabric model --replay-cache 8|for real fabrics",
        "--nodes 127.0.0.1 --max-wait 1ms|for a run's own node",
        "--max-wait 1ns|--max-wait: 1ns is out of range",
        "--clients 1,2|use sweep",
        "--clients 1,000|commas separate",
        "--json - --report -|give each its own file",
        "--nodes 127.0.0.1:0|not a node's address",
        "--nodes 127.0.0.1 --workers 2|for a run's own node",
        "--region-size 1k|--region-size: 1KiB is out of range",
        "--clients 100000 --value-size 16m|over half the heap",
        "--json no/such/directory/out.json|--json: cannot write",
        "--target 127.0.0.1:1|write valkey://HOST:PORT or memcached://HOST:PORT",
        "--target valkey://127.0.0.1:0|a port from 1 to 65535",
        "--target valkey://127.0.0.1:1/2|is not an address",
        "--target valkey://127.0.0.1:1,127.0.0.1:2|names several servers",
        "--target redis://me:word@127.0.0.1:1|password is not supported",
        "--target valkey://127.0.0.1:1 --nodes 127.0.0.1:1|give one",
        "--target valkey://127.0.0.1:1 --tls auto|cannot negotiate TLS",
        "--target valkey://127.0.0.1:1 --fabric shm|leave out --fabric shm",
        "--target valkey://127.0.0.1:1 --schedule off|leave them out with --target",
        "--target valkey://127.0.0.1:1 --workers 2|leave them out with --target",
        "--target valkey://127.0.0.1:1 --blocking|leave them out with --target",
        "--blocking --depth 2|leave out --depth and --rate",
        "--blocking --replay-cache 4|uses the public client",
        "--think 1ms --rate 10|give one",
        "--nodes 127.0.0.1:1 --schedule turns|give it to baton server",
        "--jitter 1us|add --fabric model",
        "--fabric model --loss 0.01|is not from 0% to 100%",
        "--fabric model --rpc-cost NaN|is not a number from 1 to 100",
        "--fabric model --workers 65|--workers: 65 is out of range",
        "--skip-load|needs --nodes or --target",
        "--verfy|the nearest is --verify"
      })
  void wrongUsageIsOneLineWithTheCause(String args, String cause) {
    StringWriter err = new StringWriter();
    int status = InProcess.loadgen(new StringWriter(), err, ("run " + args).split(" ", -1));
    assertEquals(2, status, err::toString);
    assertEquals(1, err.toString().lines().count(), err::toString);
    assertTrue(err.toString().contains(cause), err::toString);
  }

  private static RunSettings settings(Defaults defaults, String... args) {
    RunFlags flags = new RunFlags();
    Loadgen.parser(flags).parseArgs(args);
    return flags.settings(defaults);
  }
}
