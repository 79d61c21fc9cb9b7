/**
 * The one declaration of each of a node's settings, which the flags, the config file, the reference
 * page and the tuner all read. Immutable, so any thread may use it.
 */
@NullMarked
package io.batonkv.server.settings;

import org.jspecify.annotations.NullMarked;
