/**
 * One replicated compare-and-set register, on Apache Ratis. It owns the Raft log and its directory,
 * and knows neither what the value means nor where a node is: a {@link
 * io.batonkv.server.raft.RaftTransport} carries its messages. It runs on daemon threads of its own.
 */
@NullMarked
package io.batonkv.server.raft;

import org.jspecify.annotations.NullMarked;
