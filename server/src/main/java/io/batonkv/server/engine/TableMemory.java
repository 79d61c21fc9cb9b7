package io.batonkv.server.engine;

import java.util.ArrayList;
import java.util.List;
import net.openhft.posix.MAdviseFlag;
import net.openhft.posix.MMapProt;
import net.openhft.posix.PosixAPI;

/**
 * All of one table's memory: private anonymous mappings, which read as zeros and take a page only
 * when it is written. A mapped file would not do, since on a full disk a write to it kills the
 * process, and {@code malloc} refuses a size beyond the machine's memory.
 */
final class TableMemory implements AutoCloseable {
  /** MAP_PRIVATE, MAP_ANONYMOUS and MAP_NORESERVE, as Linux numbers them on x86 and Arm. */
  private static final int FLAGS = 0x2 | 0x20 | 0x4000;

  /** Linux has it since 5.14, and refuses it before. */
  private static final int MADV_POPULATE_WRITE = 23;

  private record Mapping(long address, long bytes) {}

  private final PosixAPI posix;
  private final List<Mapping> mappings = new ArrayList<>();
  private boolean closed;

  TableMemory(PosixAPI posix) {
    this.posix = posix;
  }

  /**
   * Returns the address of new memory, which lasts until {@link #close}.
   *
   * @throws IllegalStateException if the system refuses
   */
  long map(long bytes) {
    long address;
    try {
      address = posix.mmap(0, bytes, MMapProt.PROT_READ_WRITE.value(), FLAGS, -1, 0);
    } catch (RuntimeException e) {
      throw new IllegalStateException(refusal(bytes, e.toString()), e);
    }
    if (address == 0 || address == -1) {
      throw new IllegalStateException(refusal(bytes, "mmap returned " + address));
    }
    mappings.add(new Mapping(address, bytes));
    // Keys scatter over the mapping, so with huge pages a few thousand would make it all resident.
    posix.madvise(address, bytes, MAdviseFlag.MADV_NOHUGEPAGE.value());
    return address;
  }

  /** Advice that a page-aligned range is about to be written: one call beats a fault per page. */
  void populate(long address, long bytes) {
    posix.madvise(address, bytes, MADV_POPULATE_WRITE);
  }

  /** Comes before any access by address, which after {@link #close} would crash the process. */
  void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the table is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
    for (Mapping mapping : mappings) {
      posix.munmap(mapping.address(), mapping.bytes());
    }
    mappings.clear();
  }

  private static String refusal(long bytes, String reason) {
    return "the system refused "
        + bytes
        + " bytes of address space for a table ("
        + reason
        + "); lower --max-data, raise ulimit -v, or set vm.overcommit_memory to 0 or 1";
  }
}
