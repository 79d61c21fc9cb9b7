package io.batonkv.server.access;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A port on loopback that stands between clients and one node, and does as a test says. */
final class Relay implements AutoCloseable {
  static final int HELLO_BYTES = 13;

  /** Runs on a thread of its own for each client, with a fresh connection to the node. */
  interface Script {
    void run(Socket client, Socket node) throws Exception;
  }

  /** May change the bytes that are passing. */
  interface Tap {
    void see(byte[] bytes, int length);
  }

  private final ServerSocket port = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();

  Relay(InetSocketAddress node, Script script) throws IOException {
    inBackground(
        () -> {
          while (true) {
            Socket client = port.accept();
            inBackground(
                () -> {
                  try (client;
                      Socket onward = new Socket(node.getAddress(), node.getPort())) {
                    client.setTcpNoDelay(true);
                    onward.setTcpNoDelay(true);
                    script.run(client, onward);
                  }
                  return null;
                });
          }
        });
  }

  String address() {
    return "127.0.0.1:" + port.getLocalPort();
  }

  /** Passes bytes both ways until either end closes. */
  static void pass(Socket client, Socket node, Tap toNode, Tap toClient) {
    Thread back = new Thread(() -> copy(node, client, toClient));
    back.start();
    copy(client, node, toNode);
  }

  private static void copy(Socket from, Socket to, Tap tap) {
    byte[] bytes = new byte[64 << 10];
    try (from;
        to) {
      for (int length; (length = from.getInputStream().read(bytes)) > 0; ) {
        tap.see(bytes, length);
        to.getOutputStream().write(bytes, 0, length);
      }
    } catch (IOException closed) {
      // One of the ends has had enough, and the other now hears of it.
    }
  }

  private void inBackground(Callable<?> work) {
    Future<?> unused = threads.submit(work);
  }

  @Override
  public void close() throws IOException {
    port.close();
    threads.shutdownNow();
  }
}
