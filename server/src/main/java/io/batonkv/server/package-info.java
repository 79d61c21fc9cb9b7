/**
 * A storage node, put together: {@link io.batonkv.server.Node} starts and stops the parts in the
 * order that keeps data and leases safe. It runs on the caller's thread.
 */
@NullMarked
package io.batonkv.server;

import org.jspecify.annotations.NullMarked;
