/**
 * Marks on rare branches, by which the cluster's simulation shows that it has reached them. Any
 * package of the server may use them, on any thread.
 */
@NullMarked
package io.batonkv.server.probe;

import org.jspecify.annotations.NullMarked;
