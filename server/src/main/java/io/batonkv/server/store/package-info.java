/**
 * What each request means for one worker's shards: versions, conditions, expiry, scans and retries.
 * A write is decided, logged, and only once it is committed applied and answered. It runs on that
 * worker's thread, and knows nothing of links.
 */
@NullMarked
package io.batonkv.server.store;

import org.jspecify.annotations.NullMarked;
