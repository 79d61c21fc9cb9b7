/**
 * Connections take turns, so that a NIC works on few enough at a time to keep their state cached.
 *
 * <p>The receiver cannot do it alone, because its CPU never sees a READ, and a sender cannot,
 * because it does not know how many others there are. So a node's {@link
 * io.batonkv.transport.schedule.Scheduler} finds how many links should be active, each worker's
 * {@link io.batonkv.transport.schedule.Window} grants the turns, and each client's {@link
 * io.batonkv.transport.schedule.Gate}, which comes from its {@link
 * io.batonkv.transport.schedule.Sender}, holds its posts until it has one.
 *
 * <p>All are state machines on a loop's clock. They know only what senders report, and nothing of
 * the NIC. Each runs on its link's loop; the scheduler is shared, and takes a lock for each report.
 */
@NullMarked
package io.batonkv.transport.schedule;

import org.jspecify.annotations.NullMarked;
