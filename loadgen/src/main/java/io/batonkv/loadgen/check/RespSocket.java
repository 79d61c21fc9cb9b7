package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.transport.link.Endpoints;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A plain, blocking Redis client. After any failure it goes on with the next node. */
final class RespSocket implements AutoCloseable {
  /** An error that a node has replied with. */
  record ErrorReply(String text) {
    /** Throws unless a fault explains it. */
    Outcome outcome() {
      if (!text.startsWith("TRYAGAIN ") && !text.startsWith("INDOUBT ")) {
        throw new IllegalStateException("the Redis port replied " + text);
      }
      return text.startsWith("INDOUBT ") ? Outcome.UNKNOWN : Outcome.FAILED;
    }
  }

  /** The reply for what is absent. The others are a Long, a String, a list or an error. */
  static final Object NIL = Optional.empty();

  private final List<InetSocketAddress> nodes;
  private final String secret;
  private final @Nullable RespCertificate certificate;
  private final int timeoutMs;
  private int node;

  /** Beneath TLS, whose own close would wait for a write that a partition has blocked. */
  private volatile Socket socket = new Socket();

  private @Nullable OutputStream out;
  private @Nullable InputStream in;

  /** With no certificate it speaks in the clear. */
  RespSocket(
      List<InetSocketAddress> nodes,
      int firstNode,
      String secret,
      @Nullable RespCertificate certificate,
      Duration timeout) {
    this.certificate = certificate;
    this.nodes = nodes;
    this.secret = secret;
    node = firstNode;
    timeoutMs = (int) timeout.toMillis();
  }

  /** A word of bytes has one character for each. */
  static String word(byte[] bytes) {
    return new String(bytes, ISO_8859_1);
  }

  static byte @Nullable [] bytes(Object reply) {
    return reply.equals(NIL) ? null : ((String) reply).getBytes(ISO_8859_1);
  }

  /** Returns whether it has a connection. The calling thread decides on which host that is. */
  boolean connect() {
    if (in != null) {
      return true;
    }
    try {
      socket = new Socket();
      socket.connect(nodes.get(node % nodes.size()), timeoutMs);
      socket.setSoTimeout(timeoutMs);
      socket.setTcpNoDelay(true);
      Socket stream = certificate == null ? socket : certificate.encrypt(socket);
      out = stream.getOutputStream();
      in = new BufferedInputStream(stream.getInputStream());
    } catch (IOException e) {
      moveOn();
      return false;
    }
    List<Object> replies = send(List.of(List.of("AUTH", secret)));
    if (!replies.isEmpty() && !replies.equals(List.of("OK"))) {
      throw new IllegalStateException("the Redis port replied " + replies + " to AUTH");
    }
    return !replies.isEmpty();
  }

  /**
   * Sends the commands as one pipeline. Returns their replies, or fewer if the connection fails.
   */
  List<Object> send(List<List<String>> commands) {
    StringBuilder text = new StringBuilder();
    for (List<String> words : commands) {
      text.append('*').append(words.size()).append("\r\n");
      words.forEach(
          word ->
              text.append('$').append(word.length()).append("\r\n").append(word).append("\r\n"));
    }
    List<Object> replies = new ArrayList<>();
    try {
      requireNonNull(out).write(text.toString().getBytes(ISO_8859_1));
      while (replies.size() < commands.size()) {
        replies.add(read(requireNonNull(in)));
      }
    } catch (IOException e) {
      moveOn();
    }
    return replies;
  }

  /** Drops the connection, and whatever it has watched. */
  void moveOn() {
    close();
    in = null;
    node++;
  }

  @Override
  public void close() {
    Endpoints.close(socket);
  }

  private static Object read(InputStream in) throws IOException {
    String line = readLine(in);
    String rest = line.substring(1);
    if (line.equals("$-1") || line.equals("*-1")) {
      return NIL;
    }
    return switch (line.charAt(0)) {
      case '+' -> rest;
      case '-' -> new ErrorReply(rest);
      case ':' -> Long.valueOf(rest);
      case '$' -> {
        String value = word(in.readNBytes(Integer.parseInt(rest)));
        readLine(in);
        yield value;
      }
      default -> {
        List<Object> elements = new ArrayList<>();
        while (elements.size() < Integer.parseInt(rest)) {
          elements.add(read(in));
        }
        yield elements;
      }
    };
  }

  private static String readLine(InputStream in) throws IOException {
    StringBuilder line = new StringBuilder();
    for (int c = in.read(); c != '\n'; c = in.read()) {
      if (c < 0) {
        throw new EOFException();
      }
      line.append((char) c);
    }
    return line.substring(0, line.length() - 1);
  }
}
