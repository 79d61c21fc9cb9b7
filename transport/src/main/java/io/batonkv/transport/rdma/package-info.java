/**
 * The production fabric: reliable-connected queue pairs through DiSNI's verbs API.
 *
 * <p>Three kinds of thread take part. Each dialer or listener has a control thread, a {@code
 * CmEventThread}, which makes and destroys everything (ids, queue pairs, completion queues),
 * because those calls are slow and DiSNI's event channel is not thread-safe. A link's loop thread
 * posts and polls. Each {@code CompletionGroup} has a small thread that waits on its completion
 * channel and wakes that loop.
 *
 * <p>A {@code DatagramPort} is the unconnected queue pair that one loop's links on one address
 * share. It has a completion queue and such a thread of its own. Each link's share of it is an
 * {@code RdmaDatagramPath}.
 *
 * <p>An {@code RdmaPort} is a local address with its device, at either end. A {@code RailListener}
 * is a node's listener on one. When a device is removed, the control thread ends its completion
 * groups and frees it.
 */
@NullMarked
package io.batonkv.transport.rdma;

import org.jspecify.annotations.NullMarked;
