/**
 * The layout of the read region, which a node writes and clients READ. Not public API.
 *
 * <p>A READ may see any mix of old and new cache lines, or memory that has since been reused. So
 * every bucket and record starts with a seal, a checksum of the rest, and holds a valid one only
 * while it is current. Whoever reads a seal that matches what else it read has therefore seen
 * something that was current at the moment when it read the seal.
 */
@NullMarked
package io.batonkv.protocol.region;

import org.jspecify.annotations.NullMarked;
