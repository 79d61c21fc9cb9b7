/**
 * The Redis-protocol port. One thread accepts connections, and all the rest runs on the workers.
 *
 * <p>A {@code RespConnection} moves bytes, and its {@code CommandOrder} chooses each command's way:
 * straight to the worker's store ({@code DirectPath}), or through a client's session on the
 * worker's loop ({@code KeyCalls}, {@code CommandTransaction}, {@code KeyWalk}). {@code
 * CommandTable} lists the commands, which are written as if they had the keys to themselves.
 */
@NullMarked
package io.batonkv.server.resp;

import org.jspecify.annotations.NullMarked;
