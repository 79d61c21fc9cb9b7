/**
 * What each request means: versions, conditions, expiry and scans over one worker's table and
 * region. It runs on that worker's thread, and knows nothing of links.
 */
@NullMarked
package io.batonkv.server.store;

import org.jspecify.annotations.NullMarked;
