/**
 * Where entries live. Each has one home: the region, which clients READ, or else Chronicle Map.
 * Start with {@link io.batonkv.server.table.Table}.
 *
 * <p>A table belongs to one worker's thread. Another thread may use it before the worker starts and
 * after it has ended. Only the {@link io.batonkv.server.table.Region} is shared.
 */
@NullMarked
package io.batonkv.server.table;

import org.jspecify.annotations.NullMarked;
