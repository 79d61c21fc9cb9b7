package io.batonkv.loadgen.load;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** Adds up the balances of a driver's share of the accounts, while no {@link Transfer} runs. */
final class BalanceAudit {
  private static final int READERS = 32;

  private final CompletableFuture<Long> done = new CompletableFuture<>();
  private final ByteBuffer keyBytes = ByteBuffer.allocate(Keys.BYTES);
  private final int end;
  private int next;
  private int reading = READERS;
  private long total;

  private BalanceAudit(Plan plan, DriverShare share) {
    next = share.first(plan.keys());
    end = next + share.count(plan.keys());
  }

  static CompletableFuture<Long> start(LoadTarget target, Plan plan, DriverShare share) {
    BalanceAudit audit = new BalanceAudit(plan, share);
    for (int i = 0; i < READERS; i++) {
      audit.new AccountReader(target).readNext();
    }
    return audit.done;
  }

  private final class AccountReader {
    private final TargetCall call;
    private long key;

    AccountReader(LoadTarget target) {
      call = target.newCall(this::onRead);
    }

    void readNext() {
      if (next < end && !done.isDone()) {
        key = next++;
        Keys.write(key, keyBytes.clear());
        call.get(0, keyBytes);
      } else if (--reading == 0) {
        done.complete(total);
      }
    }

    private void onRead() {
      if (call.found) {
        total += VerifiableValues.stampOf(call.valueBuffer, call.valueOffset, call.valueLength);
      } else {
        String why = call.error == null ? "it is missing" : call.error;
        done.completeExceptionally(new IOException("cannot audit " + Keys.name(key) + ": " + why));
      }
      readNext();
    }
  }
}
