package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that owns a connection manager's event channel, and every id, device and completion
 * group made through it. Other threads reach it only by {@link #execute}, {@link #call} and {@link
 * #close}.
 */
final class CmEventThread implements Executor, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CmEventThread.class);
  private static final EventType[] EVENT_TYPES = EventType.values();

  // Nothing can interrupt a wait for an event, so these bound how long a task waits to be seen.
  private static final int BUSY_WAIT_MS = 1;
  private static final int IDLE_WAIT_MS = 25;
  private static final int WAITS_UNTIL_IDLE = 500;

  /** No event tells of a device's return, or of a lost carrier. */
  private static final long REFRESH_NS = SECONDS.toNanos(1);

  /** The kernel tells of a bond's failover before it has given the new port the bond's GIDs. */
  private static final long FAILOVER_NS = MILLISECONDS.toNanos(100);

  /** Gets the events of one id. A connection request goes to its listener's handler. */
  interface Handler {
    void onEvent(EventType type, RdmaCmId id) throws IOException;
  }

  private record GroupKey(LoopThread thread, Device device) {}

  private final RdmaEventChannel channel;
  private final int linksPerGroup;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final IdentityHashMap<RdmaCmId, Handler> handlers = new IdentityHashMap<>();
  private final Map<?, ?> channelsIds;
  private final RdmaPorts ports;
  private final DatagramPorts datagramPorts;
  private final Map<GroupKey, List<CompletionGroup>> groups = new HashMap<>();
  private final Thread thread = new Thread(this::run, "baton-rdma-control");
  private Runnable onPortsChanged = () -> {};
  private long refreshAtNs = System.nanoTime() + REFRESH_NS;
  private volatile boolean closing;

  /**
   * Fails with the cause and its fix if this process cannot use RDMA.
   *
   * @param addresses the local ones to use; none for all
   */
  CmEventThread(int linksPerGroup, List<InetAddress> addresses) throws IOException {
    RdmaHost.requireDevice();
    NativeLibrary.load();
    this.linksPerGroup = linksPerGroup;
    channel = RdmaEventChannel.createEventChannel();
    ports = new RdmaPorts(this, addresses);
    datagramPorts = new DatagramPorts(this);
    try {
      channelsIds = DisniInternals.idsOf(channel);
      ports.survey();
    } catch (IOException e) {
      channel.destroyEventChannel();
      throw e;
    }
    thread.setDaemon(true);
    thread.start();
  }

  RdmaPorts ports() {
    return ports;
  }

  DatagramPorts datagramPorts() {
    return datagramPorts;
  }

  /**
   * The action runs whenever a port may have gone or come, and before a removed device is freed.
   */
  void watchPorts(Runnable action) {
    onPortsChanged = action;
  }

  /** Has the ports looked at again, once a bond's failover has had time to finish. */
  void refreshSoon() {
    refreshAtNs = System.nanoTime() + FAILOVER_NS;
  }

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
  }

  /** Runs a task on the thread and waits for its result. */
  <T> T call(Callable<T> task) throws IOException {
    CompletableFuture<T> result = new CompletableFuture<>();
    execute(
        () -> {
          try {
            result.complete(task.call());
          } catch (Exception | OutOfMemoryError e) {
            result.completeExceptionally(e);
          }
        });
    try {
      return result.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    }
  }

  RdmaCmId createId(Handler handler) throws IOException {
    RdmaCmId id = channel.createId(RdmaCm.RDMA_PS_TCP);
    handle(id, handler);
    return id;
  }

  RdmaCmId bind(InetSocketAddress address, Handler handler) throws IOException {
    RdmaCmId id = createId(handler);
    try {
      id.bindAddr(address);
      return id;
    } catch (IOException e) {
      destroy(id);
      throw e;
    }
  }

  void handle(RdmaCmId id, Handler handler) {
    handlers.put(id, handler);
  }

  /** A completion group of that thread, on the id's device, that has room for one more link. */
  CompletionGroup groupFor(LoopThread thread, RdmaCmId id) throws IOException {
    Device device = ports.deviceOf(id);
    List<CompletionGroup> own =
        groups.computeIfAbsent(new GroupKey(thread, device), key -> new ArrayList<>());
    for (CompletionGroup group : own) {
      if (group.hasRoom()) {
        return group;
      }
    }
    CompletionGroup group = new CompletionGroup(thread, device, linksPerGroup);
    own.add(group);
    return group;
  }

  /** Ends an id and its queue pair, on which no loop may post any more. Harmless when repeated. */
  void destroy(RdmaCmId id) {
    handlers.remove(id);
    try {
      if (id.isOpen()) {
        channelsIds.remove(DisniInternals.handleOf(id));
        if (id.getQp() != null) {
          id.disconnect();
          id.destroyQP();
        }
        id.destroyId();
      }
    } catch (IOException e) {
      LOG.warn("cannot destroy an RDMA connection: {}", e.getMessage());
    }
  }

  /** Ends the links of a device that has been removed, and lets go of it. */
  void onRemoved(Device device) {
    List<RdmaCmId> anchors = ports.detach(device);
    onPortsChanged.run();
    release(List.of(device), VerbsErrors.deviceRemoved());
    anchors.forEach(this::destroy);
    NativeLibrary.closeRemovedDevices();
  }

  /** Closes every link and frees everything. Must not be called on a thread that owns a link. */
  @Override
  public void close() {
    closing = true;
    Threads.join(thread);
  }

  private void run() {
    int emptyWaits = 0;
    while (!closing) {
      try {
        if (System.nanoTime() - refreshAtNs >= 0) {
          refreshAtNs = System.nanoTime() + REFRESH_NS;
          ports.refresh();
          onPortsChanged.run();
        }
        boolean busy = runTasks();
        busy |= dispatch(emptyWaits < WAITS_UNTIL_IDLE ? BUSY_WAIT_MS : IDLE_WAIT_MS);
        emptyWaits = busy ? 0 : Math.min(emptyWaits + 1, WAITS_UNTIL_IDLE);
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        LOG.error("an RDMA connection event could not be handled", e);
      }
    }
    try {
      releaseAll();
    } catch (IOException e) {
      LOG.warn("cannot close an RDMA event channel: {}", e.getMessage());
    }
  }

  private boolean runTasks() {
    boolean any = false;
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
      any = true;
    }
    return any;
  }

  private boolean dispatch(int waitMs) throws IOException {
    RdmaCmEvent event = channel.getCmEvent(waitMs);
    if (event == null) {
      return false;
    }
    event.ackEvent();
    if (event.getEvent() < EVENT_TYPES.length) {
      EventType type = EVENT_TYPES[event.getEvent()];
      RdmaCmId id = event.getConnIdPriv();
      boolean request = type == EventType.RDMA_CM_EVENT_CONNECT_REQUEST;
      Handler handler = handlers.get(request ? event.getListenIdPriv() : id);
      if (handler != null) {
        handler.onEvent(type, id);
      }
    }
    return true;
  }

  private void releaseAll() throws IOException {
    release(ports.devices(), new IOException("the rdma fabric was closed"));
    List.copyOf(handlers.keySet()).forEach(this::destroy);
    channel.destroyEventChannel();
  }

  private void release(List<Device> devices, IOException cause) {
    List<GroupKey> keys =
        groups.keySet().stream().filter(key -> devices.contains(key.device())).toList();
    List<CompletionGroup> ending = keys.stream().map(groups::remove).flatMap(List::stream).toList();
    List<DatagramPort> endingPorts = datagramPorts.removeOn(devices);
    ending.forEach(group -> group.stop(cause));
    endingPorts.forEach(DatagramPort::stop);
    ending.forEach(group -> group.ids().forEach(this::destroy));
    try {
      for (CompletionGroup group : ending) {
        group.destroy();
      }
      for (DatagramPort port : endingPorts) {
        port.destroy();
      }
      for (Device device : devices) {
        device.close();
      }
      ending.forEach(CompletionGroup::freeMemory);
      endingPorts.forEach(DatagramPort::freeMemory);
    } catch (IOException e) {
      LOG.warn("cannot release an RDMA device: {}", e.getMessage());
    }
  }
}
