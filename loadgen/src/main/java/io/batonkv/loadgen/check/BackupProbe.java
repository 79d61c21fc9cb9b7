package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.loadgen.check.LedgerJudge.Tally;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.Restore;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Backs the cluster up, restores that into a new node, and reads the ledgers there. Each ledger's
 * keys count as one read-only transaction, which lasted as long as the backup.
 */
record BackupProbe(
    ClusterAccess access, Duration timeout, Path file, LedgerJudge judge, CheckLog checkLog) {
  private static final long MAX_DATA_BYTES = 256 << 20;

  /** Returns false if the backup failed, as a fault may make it. */
  boolean take() throws IOException {
    long startNs = judge.beginSurvey();
    try {
      try {
        Backup.take(targetOf(access), file);
      } catch (IOException e) {
        checkLog.note("a backup failed: " + e.getMessage());
        judge.count(Tally.BACKUPS_FAILED);
        return false;
      }
      long endNs = checkLog.nowNs();
      Map<LedgerKey, Entry> restored = restore();
      for (int ledger = judge.latest(); ledger >= 0; ledger--) {
        List<LedgerAccess> reads = new ArrayList<>();
        for (LedgerKey key : LedgerKey.allOf(ledger)) {
          // A restore gives new versions.
          reads.add(LedgerAccess.of(key, restored.remove(key)).withoutVersion());
        }
        submit(new LedgerCall("backup", "restore", Outcome.YES, startNs, endNs, reads, List.of()));
      }
      if (!restored.isEmpty()) {
        checkLog.fail("A backup holds keys that nobody wrote: " + restored.keySet());
      }
      judge.count(Tally.BACKUPS);
      return true;
    } finally {
      judge.endSurvey(startNs);
    }
  }

  private void submit(LedgerCall call) {
    long total = call.reads().stream().mapToLong(read -> read.value().balance()).sum();
    if (total != 0) {
      String ledger = LedgerKey.nameOf(call.reads().get(0).key().ledger());
      checkLog.fail(
          "A backup is wrong. It restores "
              + ledger
              + " to a total of "
              + total
              + ", and not 0:\n"
              + call);
    }
    judge.addReads(call);
  }

  private Map<LedgerKey, Entry> restore() throws IOException {
    NodeSettings settings =
        NodeSettings.builder()
            .port(0)
            .workers(1)
            .maxData(MAX_DATA_BYTES)
            .fabrics(List.of(CheckSettings.TCP))
            .secret(Secret.of(access.secret().getBytes(US_ASCII)))
            .build();
    try (Node node = Node.start(settings)) {
      ClusterAccess fresh =
          new ClusterAccess(
              Endpoints.describe(node.address()), CheckSettings.TCP, access.secret(), null);
      Restore.run(targetOf(fresh), file);
      Map<LedgerKey, Entry> entries = new HashMap<>();
      try (BatonClient client = fresh.client().timeout(timeout).connect()) {
        client
            .scan(LedgerKey.PREFIX.getBytes(US_ASCII))
            .forEach(entry -> entries.put(LedgerKey.parse(entry.key()), entry));
      }
      return entries;
    }
  }

  private BackupTarget targetOf(ClusterAccess nodes) {
    return new BackupTarget(nodes.client().timeout(timeout), () -> nodes.admin(timeout));
  }
}
