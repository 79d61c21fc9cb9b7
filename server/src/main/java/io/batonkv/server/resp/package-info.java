/**
 * The Redis-protocol port. One thread accepts connections, and all the rest runs on the workers.
 */
@NullMarked
package io.batonkv.server.resp;

import org.jspecify.annotations.NullMarked;
