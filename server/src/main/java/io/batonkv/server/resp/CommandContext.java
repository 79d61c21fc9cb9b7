package io.batonkv.server.resp;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * What one run of a command works with.
 *
 * @param transaction null unless the command has keys, or is inside MULTI
 */
record CommandContext(
    String name,
    RespArguments words,
    CommandClient client,
    RespWriter out,
    @Nullable TransactionKeys transaction) {

  TransactionKeys keys() {
    return requireNonNull(transaction);
  }

  /** Counts work against the transaction, if there is one. See {@link TransactionKeys#spend}. */
  void spend(int work) {
    if (transaction != null) {
      transaction.spend(work);
    }
  }

  /** The first argument. */
  byte[] key() {
    return words.bytes(1);
  }

  RespNode node() {
    return client.worker.node;
  }
}
