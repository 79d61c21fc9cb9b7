/**
 * Reads what still verifies in a stopped node's data directory, for {@code baton salvage}. It runs
 * on the command's thread, and changes nothing in the directory.
 */
@NullMarked
package io.batonkv.server.salvage;

import org.jspecify.annotations.NullMarked;
