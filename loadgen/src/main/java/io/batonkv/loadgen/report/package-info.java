/**
 * The result of a run, and its forms for people and for programs. Immutable values, rendered on the
 * command's main thread.
 */
@NullMarked
package io.batonkv.loadgen.report;

import org.jspecify.annotations.NullMarked;
