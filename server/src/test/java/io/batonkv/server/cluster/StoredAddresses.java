package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** The addresses that the members of every stored cluster had. */
final class StoredAddresses implements AutoCloseable {
  static final List<String> ALL =
      List.of("127.66.84.1:17400", "127.66.84.2:17400", "127.66.84.3:17400");

  private final List<Socket> held = new ArrayList<>();

  /**
   * The members dial these until they learn better, so they must reach no stranger. A socket that
   * does not listen refuses them, and lets another run of a test bind beside it.
   */
  void hold() throws IOException {
    for (String address : ALL) {
      Socket socket = new Socket();
      held.add(socket);
      socket.setReuseAddress(true);
      String[] parts = address.split(":", -1);
      try {
        socket.bind(new InetSocketAddress(parts[0], Integer.parseInt(parts[1])));
      } catch (BindException e) {
        abort(
            "cannot bind " + address + ", which the stored members would dial: " + e.getMessage());
      }
    }
  }

  @Override
  public void close() throws IOException {
    for (Socket socket : held) {
      socket.close();
    }
  }
}
