package io.batonkv.loadgen.load;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** How a store spells GET and PUT and their replies, which come in the order of the requests. */
interface PeerProtocol {
  void writeGet(RequestLine to, ByteBuffer key);

  /** Writes what comes before the value. CR LF comes after it. */
  void writePut(RequestLine to, ByteBuffer key, int valueBytes);

  /**
   * Reads the reply at {@code at} into {@code reply}, if all of it lies before {@code end}.
   *
   * @return where it ends; beyond {@code end}, the least that must arrive before another try
   */
  int read(ByteBuffer in, int at, int end, boolean toPut, PeerReply reply) throws ProtocolException;
}
