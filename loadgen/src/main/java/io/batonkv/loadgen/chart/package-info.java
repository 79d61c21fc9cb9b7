/**
 * Results as pictures: SVG charts, and the HTML page that holds them. Neither needs a script or
 * fetches anything. Rendered on the command's main thread.
 */
@NullMarked
package io.batonkv.loadgen.chart;

import org.jspecify.annotations.NullMarked;
