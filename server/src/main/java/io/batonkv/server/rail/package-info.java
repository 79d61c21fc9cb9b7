/** A node's NICs: the window of each, and the balance of links among them. All workers use it. */
@NullMarked
package io.batonkv.server.rail;

import org.jspecify.annotations.NullMarked;
