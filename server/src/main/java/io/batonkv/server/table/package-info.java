/**
 * Owns a node's entries while it runs: one {@link io.batonkv.server.table.Table} per worker, in
 * Chronicle maps on scratch files, under one {@link io.batonkv.server.table.Capacity}.
 *
 * <p>A table runs on its worker's thread. Another thread may use it before the worker starts and
 * after it has ended.
 */
@NullMarked
package io.batonkv.server.table;

import org.jspecify.annotations.NullMarked;
