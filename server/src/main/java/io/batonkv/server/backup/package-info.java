/**
 * Backups: their file, and the copying of entries between it and a node, as a client of that node.
 * The file is read and written on the caller's thread, and the link has one of its own.
 */
@NullMarked
package io.batonkv.server.backup;

import org.jspecify.annotations.NullMarked;
