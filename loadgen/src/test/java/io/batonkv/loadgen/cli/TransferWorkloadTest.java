package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.config.UsageException;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class TransferWorkloadTest {
  private static final String SHORT = "--workload transfer --verify --warmup 0 --timeout 60s ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--clients 8 --depth 2 --duration 100ms",
        "--clients 4 --blocking --duration 100ms",
        "--clients 8 --fabric model --duration 2ms"
      })
  void contendedTransfersAllCommitAndKeepTheTotal(String flags) throws Exception {
    Result result = Run.trial(settings("--keys 10 " + flags), 0);
    assertTrue(result.ops() > 0);
    assertFalse(result.faults().any(), result.faults()::example);
  }

  @ParameterizedTest
  @CsvSource({
    "--keys 1, --keys of at least 2",
    "--value-size 15, --value-size of at least 16",
    "--target memcached://127.0.0.1:1, memcached has no transactions",
    "--target valkey://127.0.0.1:1 --depth 2, leave out --depth"
  })
  void whatCannotTransferIsRefused(String flags, String cause) {
    String message = assertThrows(UsageException.class, () -> settings(flags)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  private static RunSettings settings(String flags) {
    return RunFlags.parse(SHORT + flags).settings(Defaults.HOST);
  }
}
