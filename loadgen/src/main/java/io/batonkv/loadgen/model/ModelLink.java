package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One end of a modelled link. It takes what it posts through every step:
 *
 * <pre>
 *  SEND          own NIC -> wire -> peer's NIC -> peer's listener
 *  datagram      the same, through the two ends' ports
 *  READ, WRITE   own NIC -> wire -> peer's NIC, which copies -> wire -> completion
 * </pre>
 */
final class ModelLink extends QueuePair implements Link, Transfers {
  /** Sees what arrives at one end of a link. */
  interface Observer {
    void onRead(long place);

    void onMessage(ByteBuffer message, int length);

    /** Bytes of the peer's stream that this end has pulled with a READ. */
    void onFrames(ByteBuffer bytes, int offset, int length);
  }

  // As on the rdma fabric.
  private static final int MESSAGE_BYTES = 2048;
  private static final int RECEIVES = 8;
  private static final int QUEUE_DEPTH = 64;

  private final ModelNetwork network;
  private final int rail;
  private final ModelHost host;
  private final Nic nic;
  private final @Nullable Cpu cpu;

  private final ModelLink peer;
  private final List<Work> exposed = new ArrayList<>(0);
  private final Deferred writable = new Deferred(this::notifyWritable);
  private @Nullable Observer observer;
  private @Nullable Listener listener;
  private @Nullable Work claimed;
  private @Nullable ModelPath path;
  private long lastArrivalNs;
  private int posted;
  private int sendsInFlight;
  private boolean refused;
  private boolean closed;

  /** Makes both ends, and is the first. */
  ModelLink(ModelNetwork network, int rail, ModelHost host, ModelHost peerHost) {
    this(network, rail, host, first -> new ModelLink(network, rail, peerHost, second -> first));
    if (!host.ports().isEmpty()) {
      byte[] key = new byte[DatagramPath.KEY_BYTES];
      network.random.nextBytes(key);
      path = new ModelPath(network, this, host, key);
      peer.path = new ModelPath(network, peer, peerHost, key);
    }
  }

  private ModelLink(
      ModelNetwork network, int rail, ModelHost host, UnaryOperator<ModelLink> peerOf) {
    super(host.nics().get(rail));
    this.rail = rail;
    this.network = network;
    this.host = host;
    nic = host.nics().get(rail);
    cpu = host.cpu();
    peer = peerOf.apply(this);
  }

  ModelLink otherEnd() {
    return peer;
  }

  ModelPath path() {
    return requireNonNull(path);
  }

  boolean isClosed() {
    return closed;
  }

  /** Ends both ends at once, as the loss of a device does. What is on its way is dropped. */
  void sever() {
    onPeerClosed();
    peer.onPeerClosed();
  }

  /** From now on the observer sees everything that arrives at this end. */
  void observe(@Nullable Observer observer) {
    this.observer = observer;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
  }

  @Override
  public int messageBytes() {
    return MESSAGE_BYTES;
  }

  @Override
  public int receives() {
    return RECEIVES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    // Messages get extra places in the queue. Otherwise a steady stream of READs would starve them.
    claimed = take(bytes, QUEUE_DEPTH + RECEIVES);
    return claimed == null ? null : claimed.bytes();
  }

  @Override
  public void send() {
    if (++sendsInFlight > RECEIVES) {
      throw new IllegalStateException(
          "a SEND from %s finds no receive at %s: %d are on their way to %d receives"
              .formatted(host.name(), peer(), sendsInFlight, RECEIVES));
    }
    Work message = requireNonNull(claimed);
    claimed = null;
    post(message.issue(this, Work.Kind.SEND, message.bytes().position()));
  }

  @Override
  public void flush() {
    // Posts go to the NIC as they are made.
  }

  @Override
  public OneSided oneSided() {
    return this;
  }

  @Override
  public @Nullable DatagramPath datagrams() {
    return path;
  }

  @Override
  public int rail() {
    return rail;
  }

  @Override
  public String peer() {
    return peer.host.name();
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      transmit(network.take(0).issue(this, Work.Kind.CLOSE, 0));
    }
  }

  @Override
  public @Nullable Work take(int bytes) {
    return take(bytes, QUEUE_DEPTH);
  }

  private @Nullable Work take(int bytes, int maxPosted) {
    if (closed || posted >= maxPosted) {
      refused = true;
      return null;
    }
    return network.take(bytes);
  }

  @Override
  public @Nullable Slice expose() {
    if (closed) {
      return null;
    }
    Work slice = network.take(MAX_BYTES);
    slice.address = network.newAddress();
    slice.exposed = true;
    exposed.add(slice);
    return slice;
  }

  @Override
  public void release(Slice slice) {
    Work work = (Work) slice;
    if (work.exposed) {
      work.exposed = false;
      exposed.remove(work);
    }
    network.release(work);
  }

  @Override
  public void readRegion(Slice into, int length, long offset, Completion completion, long token) {
    post(Work.Kind.READ_REGION, (Work) into, length, offset, completion, token);
  }

  @Override
  public void read(
      Slice into, int length, long address, int key, Completion completion, long token) {
    post(Work.Kind.READ, (Work) into, length, address, completion, token);
  }

  @Override
  public void write(
      Slice from, int length, long address, int key, Completion completion, long token) {
    post(Work.Kind.WRITE, (Work) from, length, address, completion, token);
  }

  private void post(
      Work.Kind kind, Work work, int length, long address, Completion completion, long token) {
    work.address = address;
    work.completion = completion;
    work.token = token;
    post(work.issue(this, kind, length));
  }

  private void post(Work work) {
    posted++;
    submit(work);
  }

  void submit(Work work) {
    if (cpu == null || !cpu.hold(work)) {
      toNic(work);
    }
  }

  void toNic(Work work) {
    nic.submit(work.kind == Work.Kind.DATAGRAM ? path().port : this, work);
  }

  /**
   * Puts work on the wire from this end. All but datagrams arrive in the order in which they left.
   */
  void transmit(Work work) {
    if (work.kind == Work.Kind.DATAGRAM) {
      network.transmitDatagram(work);
    } else {
      lastArrivalNs = network.transmit(work, lastArrivalNs);
    }
  }

  /** This end's work has crossed the wire, in either direction. */
  void onCrossed(Work work) {
    if (work.kind == Work.Kind.CLOSE) {
      network.release(work);
      peer.onPeerClosed();
    } else if (work.stage == Work.Stage.OUTBOUND) {
      work.stage = Work.Stage.AT_RECEIVER;
      peer.toNic(work);
    } else {
      deliverThrough(cpu, work);
    }
  }

  /** The peer's NIC has served this end's work. */
  void onReceived(Work work) {
    if (closed || peer.closed) {
      network.release(work);
    } else if (work.kind == Work.Kind.SEND || work.kind == Work.Kind.DATAGRAM) {
      deliverThrough(peer.cpu, work);
    } else {
      peer.copy(work);
      work.stage = Work.Stage.RETURNING;
      peer.transmit(work);
    }
  }

  private void deliverThrough(@Nullable Cpu processor, Work work) {
    if (processor == null) {
      deliver(work);
    } else {
      processor.accept(work);
    }
  }

  /** Hands this end's work to the software that waits for it. */
  void deliver(Work work) {
    if (work.kind == Work.Kind.DATAGRAM) {
      peer.path().receive(work);
      return;
    }
    posted--;
    if (refused) {
      refused = false;
      network.loop.defer(writable);
    }
    if (work.kind == Work.Kind.SEND) {
      if (peer.observer != null) {
        peer.observer.onMessage(work.bytes(), work.length);
      }
      if (!peer.closed) {
        requireNonNull(peer.listener).onMessage(work.bytes(), 0, work.length);
      }
      sendsInFlight--;
      network.release(work);
    } else if (closed) {
      network.release(work);
    } else {
      if (observer != null && work.kind == Work.Kind.READ) {
        observer.onFrames(work.bytes(), 0, work.length);
      }
      requireNonNull(work.completion).onComplete(work, work.token);
    }
  }

  /** Does the peer's READ or WRITE on this end's memory. */
  private void copy(Work work) {
    if (work.kind == Work.Kind.READ_REGION) {
      if (observer != null) {
        observer.onRead(work.address);
      }
      ByteBuffer piece = requireNonNull(host.region()).pieceAt(work.address);
      work.bytes().put(0, piece, RegionMemory.withinPiece(work.address), work.length);
    } else if (work.kind == Work.Kind.READ) {
      work.bytes().put(0, exposedAt(work.address), 0, work.length);
    } else {
      exposedAt(work.address).put(0, work.bytes(), 0, work.length);
    }
  }

  private ByteBuffer exposedAt(long address) {
    for (int i = 0; i < exposed.size(); i++) {
      if (exposed.get(i).address == address) {
        return exposed.get(i).bytes();
      }
    }
    throw new IllegalStateException(
        peer() + " reached for address " + address + ", which " + host.name() + " has not exposed");
  }

  private void onPeerClosed() {
    if (!closed) {
      closed = true;
      requireNonNull(listener).onClosed(new EOFException("the peer closed the connection"));
    }
  }

  private void notifyWritable() {
    if (!closed) {
      requireNonNull(listener).onWritable();
    }
  }
}
