package io.batonkv.server.fuzz;

import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.util.List;

/**
 * A parser and the code behind it. An input is a list of parts, such as records or messages. The
 * target gives each part its length and checksum, which a fuzzer could never guess.
 */
public interface FuzzTarget {
  /** Inputs that the product's own encoders have made, and that it must accept. */
  List<List<byte[]>> soundInputs() throws IOException;

  /**
   * Returns true if the product accepted the input, and false if it refused it in the way that it
   * promises. Anything that is thrown is a finding.
   */
  boolean accepts(List<byte[]> parts) throws IOException;

  /** To allocate more than this for the input is a finding too. */
  default long maxAllocatedBytes(List<byte[]> parts) {
    return Fuzzer.MAX_ALLOCATED_BYTES;
  }
}
