/**
 * What clients and nodes say to each other, and the rules that both must compute alike. Not public
 * API. All numbers are little-endian, and every buffer passed in must be so too.
 */
@NullMarked
package io.batonkv.protocol.wire;

import org.jspecify.annotations.NullMarked;
