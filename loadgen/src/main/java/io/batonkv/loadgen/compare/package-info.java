/**
 * Compares Baton with other stores on this host. {@code Cases} says what is measured, a {@code
 * Testbed} owns the processes, and a {@code RatioTable} takes the rounds and prints them. Every
 * server and every load is a process of its own, and the command's main thread only starts them and
 * waits.
 */
@NullMarked
package io.batonkv.loadgen.compare;

import org.jspecify.annotations.NullMarked;
