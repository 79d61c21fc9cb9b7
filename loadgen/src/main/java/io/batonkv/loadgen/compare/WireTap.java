package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MINUTES;

import io.batonkv.loadgen.compare.StoreProcess.Load;
import io.batonkv.transport.link.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Relays a short load to a store, to tell from the bytes themselves that it is in TLS. */
final class WireTap {
  /** Only TLS 1.3 has it. */
  static final String CIPHER = "TLS_AES_128_GCM_SHA256";

  private static final int CIPHER_CODE = 0x1301;

  /**
   * The headers of a record and a ServerHello, the version and the random bytes. The length of a
   * session's id follows, then that id, and then the cipher's code.
   */
  private static final Pattern SERVER_HELLO =
      Pattern.compile("\\x16\\x03\\x03..\\x02...\\x03\\x03.{32}", Pattern.DOTALL);

  private static final String KEY_PREFIX = "baton~";

  private record Traffic(String requests, String replies) {}

  private WireTap() {}

  /** The flags name keys that the store has. */
  static void requireTls(StoreProcess store, String flags) throws Exception {
    try (ServerSocket port = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Future<Traffic> relayed = inBackground(() -> relay(port, store));
      Load load =
          store.startThrough(
              "127.0.0.1:" + port.getLocalPort(),
              flags + " --clients 1 --skip-load --workload c --warmup 0 --duration 100ms");
      load.finish();
      Traffic traffic = relayed.get(1, MINUTES);
      check(store.title, traffic.requests(), traffic.replies());
    }
  }

  /** Each character is a byte of the wire. */
  static void check(String title, String requests, String replies) throws IOException {
    if (requests.contains(KEY_PREFIX)) {
      throw new IOException("keys went to " + title + " in the clear");
    }
    Matcher hello = SERVER_HELLO.matcher(replies);
    if (!hello.find()) {
      throw new IOException(title + " made no TLS handshake");
    }
    int at = hello.end() + 1 + replies.charAt(hello.end());
    int code = (replies.charAt(at) << 8) | replies.charAt(at + 1);
    if (code != CIPHER_CODE) {
      throw new IOException(
          "%s chose the cipher 0x%04x, and not %s".formatted(title, code, CIPHER));
    }
  }

  private static Traffic relay(ServerSocket port, StoreProcess store) throws Exception {
    try (Socket load = port.accept();
        Socket server = new Socket(store.address.getAddress(), store.address.getPort())) {
      Future<String> replies = inBackground(() -> copy(server, load));
      return new Traffic(copy(load, server), replies.get());
    }
  }

  /** Closes {@code to} at the end, which ends the copy in the other direction too. */
  private static String copy(Socket from, Socket to) {
    ByteArrayOutputStream seen = new ByteArrayOutputStream();
    byte[] buffer = new byte[16 << 10];
    try (to) {
      to.setTcpNoDelay(true);
      for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
        seen.write(buffer, 0, count);
        to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException ended) {
      // If that was too early, the load fails and says so.
    }
    return seen.toString(ISO_8859_1);
  }

  private static <T> Future<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Threads.daemon("wire-tap", task).start();
    return task;
  }
}
