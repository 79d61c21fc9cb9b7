package io.batonkv.transport.rpc;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A side conversation on a channel, which never waits behind frames or for a pause. Each side sends
 * its whole present state, so a state that could not be sent at once is replaced by the next.
 */
public interface ControlStream {
  /** The size of what {@link #write} writes. */
  int bytes();

  /** Puts the present state at the buffer's position. Follows {@link Channel#announce}. */
  void write(ByteBuffer message);

  /** The peer's state has arrived. */
  void read(ByteBuffer buffer, int offset, int length) throws ProtocolException;
}
