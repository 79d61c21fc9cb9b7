/**
 * A worker's contents in a file, taken while it serves. The worker copies a few entries at a time
 * into chunks; another thread checksums, writes and syncs them.
 */
@NullMarked
package io.batonkv.server.snapshot;

import org.jspecify.annotations.NullMarked;
