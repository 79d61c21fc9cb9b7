package io.batonkv.loadgen.load;

import io.batonkv.client.internal.LoopTransaction;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.TransactionRun;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A transfer on Baton: a transaction that reads both accounts together, on its session's loop. */
final class SessionTransfer implements LoopTransaction.Body {
  final Session session;

  private final Transfer transfer;
  private final List<byte[]> keys;
  private final LoopTransaction transaction;
  private @Nullable String complaint;

  /** The listener gets null if the transfer has committed. */
  SessionTransfer(Session session, Transfer transfer, Consumer<@Nullable String> listener) {
    this.session = session;
    this.transfer = transfer;
    keys = List.of(transfer.from.key, transfer.to.key);
    transaction =
        new LoopTransaction(
            session, failure -> listener.accept(failure == null ? complaint : failure.message()));
  }

  void start() {
    transaction.start(keys, this);
  }

  @Override
  public void apply(TransactionRun run, List<TransactionRun.Access> read) {
    complaint = null;
    if (accepts(transfer.from, read.get(0)) && accepts(transfer.to, read.get(1))) {
      run.write(read.get(0), transfer.from.newValue, 0);
      run.write(read.get(1), transfer.to.newValue, 0);
    }
  }

  private boolean accepts(Transfer.Account account, TransactionRun.Access read) {
    if (!account.accept(read.value())) {
      complaint = account.complaint();
    }
    return complaint == null;
  }
}
