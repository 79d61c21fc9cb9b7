package io.batonkv.loadgen.check;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Finds ports that nodes can keep across restarts. They are below those that the kernel hands out,
 * or a client's socket could take one while its node is down.
 */
public final class FreePorts {
  private static final int FIRST = 10_000;
  private static final int END = 32_000;
  private static final int TRIES = 100;

  private FreePorts() {}

  /** The first of so many in a row that are free on loopback. */
  public static int findFree(int count) throws IOException {
    for (int tries = 1; ; tries++) {
      // Unseeded, so that two checks with one seed can run side by side.
      int first = ThreadLocalRandom.current().nextInt(FIRST, END - count);
      try {
        for (int port = first; port < first + count; port++) {
          new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close();
        }
        return first;
      } catch (IOException e) {
        if (tries == TRIES) {
          throw new IOException("cannot find " + count + " free ports: " + e.getMessage(), e);
        }
      }
    }
  }
}
