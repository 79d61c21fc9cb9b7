/**
 * Coverage-guided fuzzing of every parser. Each {@link io.batonkv.server.fuzz.FuzzTarget} lies in
 * the package of the code that it drives, and runs in memory, on the caller's thread.
 */
package io.batonkv.server.fuzz;
