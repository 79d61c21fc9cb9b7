/**
 * Backups: their file, and the copying of entries between it and a node, as a client of that node.
 * It runs on its caller's thread.
 */
@NullMarked
package io.batonkv.server.backup;

import org.jspecify.annotations.NullMarked;
