package io.batonkv.transport.link;

import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;

/**
 * The calling end of a channel: it sends frames as fast as it may, and checks their echoes and
 * order.
 */
public final class EchoCaller implements Channel.Handler {
  public final Channel channel;
  public final CompletableFuture<Integer> done = new CompletableFuture<>();
  private final int[] sizes;
  private volatile int sent;
  private int echoed;

  public EchoCaller(Loop loop, Link link, int... sizes) {
    this.sizes = sizes;
    channel = Channel.calling(loop, link, this);
    onWritable();
  }

  public int sent() {
    return sent;
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
    if (id != echoed
        || !Arrays.equals(Rig.randomBytes(sizes[echoed], id), Rig.copy(buffer, offset, length))) {
      done.completeExceptionally(new AssertionError("frame " + echoed + " came back changed"));
    } else if (++echoed == sizes.length) {
      done.complete(echoed);
    }
    return true;
  }

  @Override
  public void onWritable() {
    for (int next = sent; next < sizes.length && !channel.isFull(); sent = ++next) {
      int at = channel.frame(next, sizes[next]);
      channel.buffer().put(at, Rig.randomBytes(sizes[next], next));
    }
  }

  @Override
  public void onClosed(IOException cause) {
    done.completeExceptionally(cause);
  }
}
