package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.SVCRegMr;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** An open RDMA device with its protection domain. Memory may be registered from any thread. */
final class Device {
  static final int LOCAL = IbvMr.IBV_ACCESS_LOCAL_WRITE;
  static final int READ_ONLY = IbvMr.IBV_ACCESS_REMOTE_READ;
  static final int EXPOSED = LOCAL | IbvMr.IBV_ACCESS_REMOTE_READ | IbvMr.IBV_ACCESS_REMOTE_WRITE;

  /** Holds the buffer because the device knows only its address. */
  private record Registration(ByteBuffer memory, IbvMr region) {}

  private final IbvContext context;
  private final DeviceInfo info;
  private final IbvPd domain;
  private final Queue<Registration> registrations = new ConcurrentLinkedQueue<>();
  private @Nullable RegionKeyTable exposed;

  Device(IbvContext context, DeviceInfo info) throws IOException {
    this.context = context;
    this.info = info;
    domain = context.allocPd();
  }

  IbvContext context() {
    return context;
  }

  DeviceInfo info() {
    return info;
  }

  IbvPd domain() {
    return domain;
  }

  /**
   * Pins direct memory until {@link #close}.
   *
   * <p>It asks for relaxed ordering, without which some AMD hosts give under half their bandwidth.
   * The bytes of READs, WRITEs and SENDs may then reach memory in any order, but a completion still
   * follows its own bytes and those of all earlier transfers. Baton relies on no more than that:
   *
   * <ul>
   *   <li>A READ's result and a message are used only after a completion. Nothing polls memory.
   *   <li>A WRITE is used only after the SEND that follows it has been received, and a slice never
   *       has two WRITEs under way.
   *   <li>The region and its key table carry checksums, which assume no order within a READ.
   * </ul>
   */
  IbvMr register(ByteBuffer memory, int access) throws IOException {
    SVCRegMr call = domain.regMr(memory, access | NicOptions.relaxedOrdering());
    try {
      IbvMr region = call.execute().getMr();
      registrations.add(new Registration(memory, region));
      return region;
    } catch (IOException e) {
      throw LockedMemory.explain(e, memory.capacity());
    } finally {
      call.free();
    }
  }

  /** Control thread: keeps a node's region pinned as it grows, until {@link #close}. */
  RegionKeyTable expose(RegionMemory region) throws IOException {
    if (exposed == null) {
      exposed = new RegionKeyTable(region, this);
    }
    exposed.follow();
    return exposed;
  }

  void close() throws IOException {
    if (exposed != null) {
      exposed.stopFollowing();
    }
    for (Registration each = registrations.poll(); each != null; each = registrations.poll()) {
      each.region().deregMr().execute().free();
    }
    try {
      domain.deallocPd();
    } catch (Exception e) {
      throw new IOException("cannot free a protection domain", e);
    }
  }
}
