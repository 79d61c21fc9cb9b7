/**
 * Links, and the single-threaded loop on which each is used. A {@link
 * io.batonkv.transport.link.Link} is what every fabric provides, in the shape of RDMA verbs: post a
 * SEND, READ or WRITE.
 *
 * <p>A {@link io.batonkv.transport.link.Loop} is time and deferred work with no I/O, so tests can
 * run it on a virtual clock. A {@link io.batonkv.transport.link.LoopThread} runs one on a real
 * thread, beside sockets and completion queues.
 */
@NullMarked
package io.batonkv.transport.link;

import org.jspecify.annotations.NullMarked;
