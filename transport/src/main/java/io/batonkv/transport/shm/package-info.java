/**
 * The fabric for a client on its node's own host. A READ is a load from a read-only mapping of the
 * region, and messages go through two rings in a file of the link's own. The handshake's socket
 * stays, to wake a side that sleeps and to tell of a side that dies.
 *
 * <p>Each link runs on the loop that owns it, whose {@link io.batonkv.transport.shm.ShmPoller}
 * polls it. A node makes its files on the acceptor's thread, and frees them on a {@code
 * RingReclaimer}'s.
 */
@NullMarked
package io.batonkv.transport.shm;

import org.jspecify.annotations.NullMarked;
