/**
 * The one time by which all of a cluster's entries expire. The leader works it out from the voters'
 * wall clocks, each node keeps it running on its monotonic clock between heartbeats, and a file
 * carries it across restarts.
 *
 * <p>Any thread may read the clock. The control loop sets it, and one thread writes the file.
 */
@NullMarked
package io.batonkv.server.time;

import org.jspecify.annotations.NullMarked;
