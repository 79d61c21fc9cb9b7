/**
 * A client's dealings with its nodes: calls, routing by the cluster's map, one-sided GETs, read
 * leases and reconnection. Not public API. It has no thread of its own and no clock but its loop's,
 * so one thread can drive thousands of sessions, in real time or virtual.
 */
@NullMarked
package io.batonkv.client.internal;

import org.jspecify.annotations.NullMarked;
