package io.batonkv.server.serve;

import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaHost;
import io.batonkv.transport.rdma.RdmaProbe;
import java.io.IOException;
import java.nio.file.Path;
import java.util.BitSet;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries out a {@link NumaPlan}, by moving the thread that starts a node until {@link #close}. The
 * threads that it makes meanwhile inherit its processors, and the kernel takes the memory that they
 * touch first from their own NUMA node, for as long as that has any.
 */
public final class NumaPlacement implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NumaPlacement.class);
  private static final Path ROOT = Path.of("/");
  private static final int CALLING_THREAD = 0;

  /** Public only so that jnr can implement it. */
  public interface AffinityCalls {
    int sched_setaffinity(int thread, long maskBytes, long[] mask);
  }

  private @Nullable BitSet before;

  NumaPlacement() {}

  /** Does nothing where RDMA does not work, which opening the fabric then reports. */
  void moveNearNics(NodeSettings settings) {
    try {
      if (settings.wants(RdmaDialer.NAME)
          && RdmaHost.hasDevice()
          && NumaPlan.hasSeveralNodes(ROOT)) {
        NumaPlan plan =
            NumaPlan.of(
                ROOT, RdmaProbe.addresses(settings.rdmaAddresses()).values(), settings.workers());
        LOG.info("{}", plan.text());
        if (plan.verdict() == NumaPlan.Verdict.MOVE) {
          moveTo(plan.processors());
        }
      }
    } catch (IOException e) {
      LOG.debug("cannot tell which NUMA node the NICs are on", e);
    }
  }

  void moveTo(BitSet processors) throws IOException {
    before = NumaPlan.allowedProcessors(ROOT);
    setAffinity(processors);
  }

  @Override
  public void close() {
    if (before != null) {
      setAffinity(before);
    }
  }

  private static void setAffinity(BitSet processors) {
    AffinityCalls libc =
        LibraryLoader.create(AffinityCalls.class)
            .load(Platform.getNativePlatform().getStandardCLibraryName());
    long[] mask = processors.toLongArray();
    if (libc.sched_setaffinity(CALLING_THREAD, (long) mask.length * Long.BYTES, mask) != 0) {
      LOG.warn("the system refuses to run the node on processors {}", processors);
    }
  }
}
