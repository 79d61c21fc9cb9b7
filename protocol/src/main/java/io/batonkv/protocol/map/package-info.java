/**
 * The cluster map: which nodes there are, and which of them hold each shard. The control plane
 * decides it, nodes obey it, and clients route by it. All of it is immutable.
 */
@NullMarked
package io.batonkv.protocol.map;

import org.jspecify.annotations.NullMarked;
