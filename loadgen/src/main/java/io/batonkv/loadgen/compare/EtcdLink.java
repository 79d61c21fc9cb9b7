package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * One connection to etcd, with just enough gRPC and HTTP/2 (RFC 9113) to have many calls in flight.
 * etcd's JSON gateway would need no such code, but it would cost etcd much of its speed.
 */
final class EtcdLink implements Closeable {
  /** With 16 in flight, these stay within HTTP/2's first window, so sending never has to wait. */
  static final int MAX_VALUE_BYTES = 2048;

  private static final int TIMEOUT_MS = 60_000;
  private static final byte[] PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII);

  // Types of frame, and their flags.
  private static final int DATA = 0;
  private static final int HEADERS = 1;
  private static final int RST_STREAM = 3;
  private static final int SETTINGS = 4;
  private static final int PING = 6;
  private static final int GOAWAY = 7;
  private static final int WINDOW_UPDATE = 8;
  private static final int ACK = 1;
  private static final int END_STREAM = 1;
  private static final int END_HEADERS = 4;

  /** Room for some tens of millions of replies, which is more than one link gets in a run. */
  private static final byte[] WINDOW_INCREMENT = {0x7f, 0, 0, 0};

  /** Before a message come a byte that says whether it is compressed, and its length. */
  private static final int PREFIX_BYTES = 1 + Integer.BYTES;

  // HPACK (RFC 7541) keeps the first request's headers in a table, in reverse, from this index on.
  private static final int FIRST_DYNAMIC_INDEX = 62;
  private static final int LITERAL_TO_KEEP = 0x40;
  private static final int INDEXED = 0x80;

  record Reply(ProtoMessage message, long latencyNs) {}

  private final String[][] headers;
  private final Socket socket;
  private final DataInputStream in;
  private final DataOutputStream out;
  private final Map<Integer, Long> sentAtNs = new HashMap<>();
  private final Map<Integer, ByteArrayOutputStream> answers = new HashMap<>();
  private int nextStream = 1;

  /** All of its calls are to this method of etcd's KV service. */
  EtcdLink(InetSocketAddress address, String method) throws IOException {
    headers =
        new String[][] {
          {":method", "POST"},
          {":scheme", "http"},
          {":path", "/etcdserverpb.KV/" + method},
          {":authority", "etcd"},
          {"content-type", "application/grpc"},
          {"te", "trailers"}
        };
    socket = new Socket(address.getAddress(), address.getPort());
    socket.setTcpNoDelay(true);
    socket.setSoTimeout(TIMEOUT_MS);
    in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    out.write(PREFACE);
    send(SETTINGS, 0, 0, new byte[0]);
    send(WINDOW_UPDATE, 0, 0, WINDOW_INCREMENT);
  }

  /** It leaves, with any others, once {@link #await} has no more replies at hand. */
  void start(ProtoMessage request) throws IOException {
    byte[] bytes = request.bytes();
    ByteBuffer message = ByteBuffer.allocate(PREFIX_BYTES + bytes.length);
    message.put((byte) 0).putInt(bytes.length).put(bytes);
    send(HEADERS, END_HEADERS, nextStream, headers(nextStream == 1));
    send(DATA, END_STREAM, nextStream, message.array());
    sentAtNs.put(nextStream, System.nanoTime());
    nextStream += 2;
  }

  /** Waits for any call to succeed. */
  Reply await() throws IOException {
    while (true) {
      if (in.available() == 0) {
        out.flush();
      }
      int lengthAndType = in.readInt();
      int type = lengthAndType & 0xff;
      int flags = in.readUnsignedByte();
      int stream = in.readInt();
      byte[] payload = in.readNBytes(lengthAndType >>> 8);
      if ((type == SETTINGS || type == PING) && (flags & ACK) == 0) {
        send(type, ACK, 0, type == PING ? payload : new byte[0]);
      } else if (type == RST_STREAM || type == GOAWAY) {
        throw new ProtocolException("etcd broke off a call, or the connection");
      } else if (type == DATA) {
        answers.computeIfAbsent(stream, first -> new ByteArrayOutputStream()).writeBytes(payload);
      } else if (type == HEADERS && (flags & END_STREAM) != 0) {
        // A call that fails ends with no message.
        Long startNs = sentAtNs.remove(stream);
        ByteArrayOutputStream answer = answers.remove(stream);
        if (startNs == null || answer == null) {
          throw new ProtocolException("etcd refused a call");
        }
        byte[] message = Arrays.copyOfRange(answer.toByteArray(), PREFIX_BYTES, answer.size());
        return new Reply(ProtoMessage.of(message), System.nanoTime() - startNs);
      }
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private void send(int type, int flags, int stream, byte[] payload) throws IOException {
    out.writeInt((payload.length << 8) | type);
    out.write(flags);
    out.writeInt(stream);
    out.write(payload);
  }

  private byte[] headers(boolean first) {
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    for (int i = 0; i < headers.length; i++) {
      if (first) {
        block.write(LITERAL_TO_KEEP);
        for (String text : headers[i]) {
          block.write(text.length());
          block.writeBytes(text.getBytes(US_ASCII));
        }
      } else {
        block.write(INDEXED | (FIRST_DYNAMIC_INDEX + headers.length - 1 - i));
      }
    }
    return block.toByteArray();
  }
}
