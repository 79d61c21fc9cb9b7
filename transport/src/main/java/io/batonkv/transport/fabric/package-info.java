/**
 * What every fabric provides, in the shape of RDMA verbs: connect, accept, expose a region, post a
 * SEND, READ or WRITE. A link belongs to one loop, and is used and reports only on that loop's
 * thread.
 */
@NullMarked
package io.batonkv.transport.fabric;

import org.jspecify.annotations.NullMarked;
