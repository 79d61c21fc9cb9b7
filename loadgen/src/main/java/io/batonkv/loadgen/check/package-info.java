/**
 * {@code baton-loadgen check}: a cluster of real processes, clients that record what they see,
 * faults, and the search for an order that explains each key's history. The caller's thread does
 * the faults, and one more drives every client and judges each key. Transactions, ranges, watches
 * and backups work on keys of their own, the ledgers, from the threads of {@code LedgerLoad}. Each
 * network namespace has a thread, on which its processes are started.
 */
@NullMarked
package io.batonkv.loadgen.check;

import org.jspecify.annotations.NullMarked;
