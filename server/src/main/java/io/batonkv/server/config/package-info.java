/**
 * What the {@code baton} and {@code baton-loadgen} commands share: how they read sizes, durations,
 * settings and secrets, and how they report failure. Runs on the command's main thread, and loads
 * nothing of the node.
 */
@NullMarked
package io.batonkv.server.config;

import org.jspecify.annotations.NullMarked;
