package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.DatagramPath;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The datagram path of one end of a modelled link. */
final class ModelPath implements DatagramPath {
  /** The unconnected queue pair that a worker's or a client's links on one NIC share. */
  static final class Port extends QueuePair {
    long busyNs;

    Port(Nic nic) {
      super(nic);
    }
  }

  /** What a packet of 1,024 bytes has left after the path's number. */
  private static final int MAX_BYTES = 1020;

  final Port port;
  private final ModelNetwork network;
  private final ModelLink link;
  private final @Nullable Cpu cpu;
  private final byte[] key;
  private @Nullable Receiver receiver;
  private @Nullable Work claimed;

  ModelPath(ModelNetwork network, ModelLink link, ModelHost host, byte[] key) {
    this.network = network;
    this.link = link;
    this.key = key;
    port = host.ports().get(link.rail());
    cpu = host.cpu();
  }

  @Override
  public void start(Receiver receiver) {
    this.receiver = receiver;
  }

  @Override
  public byte[] key() {
    return key.clone();
  }

  @Override
  public int maxBytes() {
    return MAX_BYTES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    if (bytes > MAX_BYTES) {
      throw new IllegalStateException(
          "a datagram of %d bytes to %s is over the most, %d"
              .formatted(bytes, link.peer(), MAX_BYTES));
    }
    if (link.isClosed()) {
      return null;
    }
    claimed = network.take(bytes).issue(link, Work.Kind.DATAGRAM, bytes);
    return claimed.bytes();
  }

  @Override
  public void send() {
    Work datagram = requireNonNull(claimed);
    claimed = null;
    if (cpu != null) {
      cpu.hash(datagram.length);
    }
    link.submit(datagram);
  }

  @Override
  public long portBusyNs() {
    return port.busyNs;
  }

  void receive(Work datagram) {
    if (receiver != null && !link.isClosed()) {
      if (cpu != null) {
        cpu.hash(datagram.length);
      }
      receiver.onDatagram(datagram.bytes(), 0, datagram.length);
    }
    network.release(datagram);
  }
}
