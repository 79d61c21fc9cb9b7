/**
 * Requests and replies over any link: frames of up to 16 MiB, coalesced into messages, sent against
 * credits, and matched to calls with deadlines. Plain state machines, run by the link's loop. Only
 * the {@link io.batonkv.transport.rpc.BufferBudget}, a node's buffer pool, is shared between
 * threads.
 */
@NullMarked
package io.batonkv.transport.rpc;

import org.jspecify.annotations.NullMarked;
