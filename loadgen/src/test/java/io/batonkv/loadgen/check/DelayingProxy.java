package io.batonkv.loadgen.check;

import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;

/** A way to a port on loopback, on which what goes there can be held up as by a slow network. */
final class DelayingProxy implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
  private final int target;
  private volatile Duration delay = Duration.ZERO;

  DelayingProxy(int target) throws IOException {
    this.target = target;
    Threads.daemon("proxy", this::accept).start();
  }

  int port() {
    return listener.getLocalPort();
  }

  void setDelay(Duration delay) {
    this.delay = delay;
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }

  private void accept() {
    while (!listener.isClosed()) {
      try {
        Socket caller = listener.accept();
        Threads.daemon("proxy", () -> serve(caller)).start();
      } catch (IOException closed) {
        return;
      }
    }
  }

  private void serve(Socket caller) {
    try (caller;
        Socket callee = new Socket(LOOPBACK, target)) {
      Threads.daemon("proxy", () -> copy(callee, caller, false)).start();
      copy(caller, callee, true);
    } catch (IOException notListening) {
      // The caller finds its socket closed.
    }
  }

  private void copy(Socket from, Socket to, boolean delayed) {
    byte[] bytes = new byte[1 << 16];
    try (from;
        to) {
      to.setTcpNoDelay(true);
      for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
        if (delayed && !delay.isZero()) {
          Thread.sleep(delay.toMillis());
        }
        to.getOutputStream().write(bytes, 0, count);
      }
    } catch (IOException | InterruptedException ended) {
      // Both sockets are closed, which tells both ends.
    }
  }
}
