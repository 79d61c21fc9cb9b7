/**
 * The result of a run, and its forms for people and for programs: tables, JSON, CSV, SVG charts,
 * and an HTML page that needs no script and fetches nothing. Immutable values, rendered on the
 * command's main thread.
 */
@NullMarked
package io.batonkv.loadgen.report;

import org.jspecify.annotations.NullMarked;
