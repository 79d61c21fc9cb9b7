/**
 * Carries out a run in real time or on the model: the node of its own if it needs one, the loop
 * threads and their links, the order of the stages, and the progress lines. Runs on the command's
 * main thread, which hands work to the loops and waits.
 */
@NullMarked
package io.batonkv.loadgen.bench;

import org.jspecify.annotations.NullMarked;
