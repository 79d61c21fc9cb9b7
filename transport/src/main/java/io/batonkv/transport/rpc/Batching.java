package io.batonkv.transport.rpc;

/**
 * How much a channel gathers before it acts. Only one end need know.
 *
 * @param replyBytes without a NIC, so much output leaves while the processor's cache has it
 * @param bulkBytes with one, so much goes by {@link BulkTransfer}
 * @param credits with one, so many are worth a message of their own
 */
public record Batching(int replyBytes, int bulkBytes, int credits) {
  /** A peer's data can spend no more of a queue pair's eight. */
  public static final int MAX_CREDITS = 6;

  public static final Batching DEFAULT = new Batching(32 << 10, BulkTransfer.THRESHOLD_BYTES, 4);
}
