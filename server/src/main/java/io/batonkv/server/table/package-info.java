/**
 * Owns a node's entries while it runs: one {@link io.batonkv.server.table.Table} per worker, in
 * Chronicle maps in anonymous memory. It opens no file and sets no limit on the data.
 *
 * <p>A table and its walks run on its worker's thread. Another thread may use it before the worker
 * starts and after it has ended.
 */
@NullMarked
package io.batonkv.server.table;

import org.jspecify.annotations.NullMarked;
