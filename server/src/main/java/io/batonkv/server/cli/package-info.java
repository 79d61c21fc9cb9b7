/**
 * The {@code baton} command: a class for each subcommand, run on the main thread. Only {@code
 * server} loads the node, and only once it runs, so that the data commands start fast.
 */
@NullMarked
package io.batonkv.server.cli;

import org.jspecify.annotations.NullMarked;
