package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A file from {@link Tcpdump}, sorted into TCP streams and stray packets. */
final class CapturedTraffic {
  private static final int PCAP_MAGIC = 0xA1B2C3D4;
  private static final int FILE_HEADER_BYTES = 24;
  private static final int TIMESTAMP_BYTES = 8;
  private static final int LINK_HEADER_BYTES = 16;
  private static final int IPV6_HEADER_BYTES = 40;
  private static final int UDP_HEADER_BYTES = 8;

  private static final int IPV4 = 0x0800;
  private static final int ARP = 0x0806;
  private static final int IPV6 = 0x86DD;
  private static final int HOP_BY_HOP = 0;
  private static final int TCP = 6;
  private static final int UDP = 17;
  private static final int ICMPV6 = 58;
  private static final int SYN = 0x02;
  private static final int ACK = 0x10;

  final List<CapturedStream> streams = new ArrayList<>();

  /** Whatever is neither in a stream nor the kernels' own talk with their neighbours. */
  final List<String> strays = new ArrayList<>();

  private final byte[] file;
  private final Map<String, CapturedStream> latestByPorts = new HashMap<>();
  private int packets;

  CapturedTraffic(Path path) throws IOException {
    file = Files.readAllBytes(path);
    ByteBuffer in = ByteBuffer.wrap(file).order(ByteOrder.nativeOrder());
    assertEquals(PCAP_MAGIC, in.getInt(0));
    in.position(FILE_HEADER_BYTES);
    while (in.hasRemaining()) {
      int length = in.position(in.position() + TIMESTAMP_BYTES).getInt();
      assertEquals(in.getInt(), length, "a packet was cut short");
      addFrame(in.slice(in.position(), length));
      in.position(in.position() + length);
      packets++;
    }
  }

  long bytesSent(String from, String to) {
    return streams.stream()
        .filter(stream -> stream.from.equals(from) && stream.to.equals(to))
        .mapToLong(stream -> stream.bytes().length)
        .sum();
  }

  /** Those of the texts, with a character for each byte, that a packet or a stream holds. */
  List<String> find(List<String> texts) {
    StringBuilder all = new StringBuilder(new String(file, ISO_8859_1));
    streams.forEach(stream -> all.append(new String(stream.bytes(), ISO_8859_1)));
    return texts.stream().filter(text -> all.indexOf(text) >= 0).toList();
  }

  List<String> whyNotTls() {
    return streams.stream().flatMap(stream -> stream.whyNotTls().stream()).toList();
  }

  @Override
  public String toString() {
    return "%d bytes in %d packets and %d streams".formatted(file.length, packets, streams.size());
  }

  private void addFrame(ByteBuffer frame) throws IOException {
    int etherType = Short.toUnsignedInt(frame.getShort(LINK_HEADER_BYTES - Short.BYTES));
    ByteBuffer packet = frame.position(LINK_HEADER_BYTES).slice();
    if (etherType == IPV4) {
      addIpv4(packet);
    } else if (etherType != ARP && !(etherType == IPV6 && isIcmpv6(packet))) {
      strays.add("a frame of type %04x".formatted(etherType));
    }
  }

  private static boolean isIcmpv6(ByteBuffer packet) {
    int next = packet.get(6);
    return (next == HOP_BY_HOP ? packet.get(IPV6_HEADER_BYTES) : next) == ICMPV6;
  }

  private void addIpv4(ByteBuffer packet) throws IOException {
    int protocol = Byte.toUnsignedInt(packet.get(9));
    String from = InetAddress.getByAddress(bytes(packet.slice(12, 4))).getHostAddress();
    String to = InetAddress.getByAddress(bytes(packet.slice(16, 4))).getHostAddress();
    ByteBuffer body = packet.position(4 * (packet.get(0) & 0xF)).slice();
    if (protocol == TCP) {
      addSegment(from, to, body);
    } else if (protocol != UDP || !isEnd(body)) {
      strays.add("a packet of IP protocol " + protocol + " from " + from + " to " + to);
    }
  }

  private static boolean isEnd(ByteBuffer datagram) {
    return new String(bytes(datagram.position(UDP_HEADER_BYTES)), ISO_8859_1).equals(Tcpdump.END);
  }

  private void addSegment(String from, String to, ByteBuffer segment) {
    String ports =
        from + ":" + (int) segment.getChar(0) + " to " + to + ":" + (int) segment.getChar(2);
    int sequence = segment.getInt(4);
    int flags = segment.get(13);
    byte[] payload = bytes(segment.position(4 * (segment.get(12) >> 4 & 0xF)));
    CapturedStream stream = latestByPorts.get(ports);
    if ((flags & SYN) != 0 && (stream == null || stream.synSequence != sequence)) {
      stream = new CapturedStream(from, to, sequence, (flags & ACK) == 0);
      latestByPorts.put(ports, stream);
      streams.add(stream);
    }
    if (payload.length > 0 && stream == null) {
      strays.add("data from " + ports + " before any SYN");
    } else if (payload.length > 0) {
      stream.add(sequence, payload);
    }
  }

  private static byte[] bytes(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }
}
