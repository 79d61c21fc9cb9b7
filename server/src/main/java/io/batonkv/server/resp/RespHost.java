package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Request;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.LoopThread;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;

/**
 * What one worker lends the Redis port.
 *
 * @param loop the thread's. Commands use only this, so a test can run them in virtual time.
 * @param prefetch says that requests for so many keys, with these hashes, come next
 * @param serve takes a link as if a client had dialled it, outside the limit on links
 */
public record RespHost(
    LoopThread thread,
    Loop loop,
    Shortcut shortcut,
    ObjIntConsumer<long[]> prefetch,
    Consumer<Link> serve) {
  /** The way to the worker's own store. */
  public interface Shortcut {
    /**
     * Gives the request one reply, or returns false if this worker cannot by itself and at once. It
     * takes a write only if that will take effect after those that it has taken before.
     */
    boolean tryExecute(Request request, long keyHash, ReplyTarget target, ClientUsage client);
  }
}
