package io.batonkv.transport.link;

import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** One end of a bare datagram path, which records what arrives. */
public final class DatagramProbe {
  public final DatagramPath path;
  public final BlockingQueue<byte[]> arrivals = new LinkedBlockingQueue<>();
  private final LoopThread thread;

  public DatagramProbe(LoopThread thread, Link link) {
    this.thread = thread;
    path = link.datagrams();
    thread.await(
        () ->
            path.start((buffer, offset, length) -> arrivals.add(Rig.copy(buffer, offset, length))));
  }

  /** Any thread. Returns whether the path took it. */
  public boolean send(byte[] datagram) {
    boolean[] taken = {false};
    thread.await(
        () -> {
          ByteBuffer room = path.claim(datagram.length);
          if (room != null) {
            room.put(room.position(), datagram);
            path.send();
            taken[0] = true;
          }
        });
    return taken[0];
  }
}
