package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.server.serve.Node;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A blocking client that hides nothing. A reply is its type and its text, as in {@code :1} or
 * {@code $abc}; or else a list of its header and its elements.
 */
public final class RespTestClient implements AutoCloseable {
  final Socket socket;
  private final InputStream in;

  public RespTestClient(InetAddress host, int port) throws IOException {
    this(new Socket(host, port));
  }

  public RespTestClient(Socket socket) throws IOException {
    this.socket = socket;
    socket.setTcpNoDelay(true);
    in = new BufferedInputStream(socket.getInputStream());
  }

  public RespTestClient(Node node) throws IOException {
    this(node.address().getAddress(), node.respPort().orElseThrow());
  }

  public static String encode(List<String> words) {
    StringBuilder out = new StringBuilder("*" + words.size() + "\r\n");
    words.forEach(
        word -> out.append('$').append(word.length()).append("\r\n").append(word).append("\r\n"));
    return out.toString();
  }

  public Object call(String... words) throws IOException {
    send(encode(List.of(words)));
    return read();
  }

  public void send(CharSequence bytes) throws IOException {
    socket.getOutputStream().write(bytes.toString().getBytes(ISO_8859_1));
  }

  public Object read() throws IOException {
    return read(in);
  }

  static Object read(InputStream in) throws IOException {
    String line = readLine(in);
    char type = line.charAt(0);
    int count = "$=*~%".indexOf(type) < 0 ? -1 : Integer.parseInt(line.substring(1));
    if (count < 0) {
      return line.equals("$-1") ? "nil" : line;
    } else if (type == '$' || type == '=') {
      String text = new String(in.readNBytes(count), ISO_8859_1);
      assertEquals("", readLine(in));
      return type + text;
    }
    List<Object> elements = new ArrayList<>(List.of(line));
    for (int i = 0; i < (type == '%' ? 2 * count : count); i++) {
      elements.add(read(in));
    }
    return elements;
  }

  /** Follows SCAN to its end, and returns the keys, sorted. */
  public List<String> scanAll(String... options) throws IOException {
    List<String> keys = new ArrayList<>();
    String cursor = "0";
    do {
      List<?> page =
          (List<?>)
              call(
                  Stream.concat(Stream.of("SCAN", cursor), Stream.of(options))
                      .toArray(String[]::new));
      cursor = page.get(1).toString().substring(1);
      ((List<?>) page.get(2))
          .stream().skip(1).forEach(key -> keys.add(key.toString().substring(1)));
    } while (!cursor.equals("0"));
    keys.sort(null);
    return keys;
  }

  /** Waits for the next byte, and returns whether the connection ended instead. */
  boolean hasEnded() throws IOException {
    return in.read() < 0;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private static String readLine(InputStream in) throws IOException {
    StringBuilder line = new StringBuilder();
    for (int c = in.read(); c != '\r'; c = in.read()) {
      if (c < 0) {
        throw new EOFException("the connection ended after '" + line + "'");
      }
      line.append((char) c);
    }
    assertEquals('\n', in.read());
    return line.toString();
  }
}
