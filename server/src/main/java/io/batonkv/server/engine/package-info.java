/**
 * One worker's entries, and what each request does to them: versions, conditions, expiry, scans and
 * retries. A write is decided and logged, and only once it is committed is it applied to the table
 * and the region, and answered.
 *
 * <p>A first reading goes from {@code Store} to {@code WritePipeline}. Transactions begin at {@code
 * Coordinator}, ranges at {@code RangeReader}, watches at {@code Watches}, and eviction at {@code
 * Evictor}.
 *
 * <p>It runs on that worker's thread, and knows nothing of links. Another thread may use a table
 * before the worker starts and after it has ended.
 */
@NullMarked
package io.batonkv.server.engine;

import org.jspecify.annotations.NullMarked;
