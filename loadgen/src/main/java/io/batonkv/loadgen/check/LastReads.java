package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.batonkv.client.Entry;
import io.batonkv.client.UnavailableException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads every key that was ever used, by a scan and by a GET, once the load has ended. */
final class LastReads {
  private final RecordingClient recorder;
  private final CheckLog checkLog;
  private final Map<String, Entry> scanned = new HashMap<>();
  private long scanStartNs;
  private long scanEndNs;

  LastReads(RecordingClient recorder, CheckLog checkLog) {
    this.recorder = recorder;
    this.checkLog = checkLog;
  }

  void submitTo(Judge judge) throws CheckFailure, IOException, InterruptedException {
    checkLog.await(this::scan, () -> "no scan of a healthy cluster has come to its end.");
    for (CheckKey key : judge.keys()) {
      List<HistoryOperation> reads = new ArrayList<>();
      Entry entry = scanned.remove(key.toString());
      reads.add(
          new HistoryOperation(
              "scan", ObservedRequest.GET, key.answer(entry), scanStartNs, scanEndNs));
      checkLog.await(() -> get(key, reads), () -> "a healthy cluster cannot read " + key + ".");
      judge.judgeLastReads(key, reads);
    }
    scanned.keySet().removeIf(name -> name.startsWith(LedgerKey.PREFIX));
    if (!scanned.isEmpty()) {
      throw new CheckFailure("The scan returned keys that nobody wrote: " + scanned.keySet());
    }
  }

  private boolean scan() {
    scanned.clear();
    scanStartNs = checkLog.nowNs();
    try {
      for (Entry entry : recorder.client().scan(new byte[0])) {
        String name = new String(entry.key(), ISO_8859_1);
        if (scanned.put(name, entry) != null) {
          checkLog.fail("The scan returned " + name + " twice.");
        }
      }
    } catch (UnavailableException e) {
      return false;
    }
    scanEndNs = checkLog.nowNs();
    return true;
  }

  private boolean get(CheckKey key, List<HistoryOperation> reads) {
    HistoryOperation read = recorder.call(key, ObservedRequest.GET).join();
    reads.add(read);
    return read.isAnswered();
  }
}
