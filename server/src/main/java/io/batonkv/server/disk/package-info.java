/**
 * What every durable file is built from: a directory whose calls a test can replace, a versioned
 * header, and checksummed frames. It knows nothing of keys, and has no thread of its own.
 */
@NullMarked
package io.batonkv.server.disk;

import org.jspecify.annotations.NullMarked;
