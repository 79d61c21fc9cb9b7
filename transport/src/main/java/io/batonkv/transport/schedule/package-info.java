/**
 * Keeps a NIC from thrashing its cache of connections. A few heavy links keep their standing READs,
 * and the rest send datagrams, which need no cache entry, or else take turns.
 *
 * <p>The receiver cannot do it alone, because its CPU never sees a READ, and a sender cannot,
 * because it does not know how many others there are. So senders report what they see. From that a
 * node's {@link io.batonkv.transport.schedule.Scheduler} makes a plan, each worker's {@link
 * io.batonkv.transport.schedule.Window} tells its links, and each link's {@link
 * io.batonkv.transport.schedule.Gate}, which comes from its client's {@link
 * io.batonkv.transport.schedule.Sender}, obeys.
 *
 * <p>All are state machines on a loop's clock, and know nothing of the NIC. Each runs on its link's
 * loop; the scheduler is shared, and takes a lock for each report.
 */
@NullMarked
package io.batonkv.transport.schedule;

import org.jspecify.annotations.NullMarked;
