/**
 * Links between nodes, and from operators' tools: what a dialler says that it wants, and calls over
 * a control link. They use the node's one port and its secret, as clients' links do.
 */
@NullMarked
package io.batonkv.server.peer;

import org.jspecify.annotations.NullMarked;
