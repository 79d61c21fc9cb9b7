/**
 * The single-threaded setting in which all protocol code runs. {@link
 * io.batonkv.transport.loop.Loop} is time and deferred work with no I/O, so tests can run it on a
 * virtual clock; {@link io.batonkv.transport.loop.LoopThread} runs one on a real thread beside
 * sockets and completion queues.
 */
@NullMarked
package io.batonkv.transport.loop;

import org.jspecify.annotations.NullMarked;
