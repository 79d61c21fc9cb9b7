package io.batonkv.server.engine;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;

import com.kenai.jffi.MemoryIO;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.shm.HugePages;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.Pointer;
import jnr.ffi.Runtime;
import org.jspecify.annotations.Nullable;

/**
 * Memory for a node's region, on transparent huge pages where the system gives them. On small pages
 * nearly every access to a large table would miss the TLB.
 */
public final class NativePages implements HugePages {
  /** PROT_READ and PROT_WRITE. */
  private static final int PROTECTION = 0x1 | 0x2;

  /** MAP_PRIVATE, MAP_ANONYMOUS and MAP_NORESERVE. */
  private static final int FLAGS = 0x2 | 0x20 | 0x4000;

  private static final long MAP_FAILED = -1;
  private static final int MADV_HUGEPAGE = 14;

  /** From Linux 6.1. It works on a tmpfs even where shmem_enabled is "never". */
  private static final int MADV_COLLAPSE = 25;

  /** Public only so that jnr can implement it. */
  public interface MemoryCalls {
    /** With a number for the address, jnr makes a stub that garbles the sixth argument. */
    long mmap(
        @Nullable Pointer address,
        long bytes,
        int protection,
        int flags,
        int descriptor,
        long offset);

    int madvise(long address, long bytes, int advice);

    int munmap(long address, long bytes);

    String strerror(int error);
  }

  private final MemoryCalls libc;

  public NativePages() throws IOException {
    NativeStub.load();
    libc =
        LibraryLoader.create(MemoryCalls.class)
            .load(Platform.getNativePlatform().getStandardCLibraryName());
  }

  /** A region in private memory, which the JVM's limits and its garbage collector do not touch. */
  public RegionMemory privateRegion(long limit) {
    return new RegionMemory(limit, new AnonymousBacking());
  }

  @Override
  public boolean collapse(ByteBuffer block) {
    // The kernel ignores a part of a huge page, and reports success.
    long address = MemoryIO.getInstance().getDirectBufferAddress(block);
    return block.capacity() == BLOCK_BYTES
        && address % BLOCK_BYTES == 0
        && libc.madvise(address, BLOCK_BYTES, MADV_COLLAPSE) == 0;
  }

  private final class AnonymousBacking implements RegionMemory.Backing {
    private final List<Runnable> unmaps = new ArrayList<>();

    @Override
    public ByteBuffer map(long offset, int bytes) throws IOException {
      // The extra block lets the piece start on a huge page.
      long length = (long) bytes + BLOCK_BYTES;
      long address = libc.mmap(null, length, PROTECTION, FLAGS, -1, 0);
      if (address == MAP_FAILED) {
        throw new IOException(
            "cannot map "
                + length
                + " more bytes for a region of "
                + offset
                + ": "
                + libc.strerror(Runtime.getRuntime(libc).getLastError())
                + "; check ulimit -v and vm.overcommit_memory");
      }
      unmaps.add(() -> libc.munmap(address, length));
      // Where this fails, small pages serve.
      libc.madvise(address, length, MADV_HUGEPAGE);
      return MemoryIO.getInstance()
          .newDirectByteBuffer((address + BLOCK_BYTES - 1) & -BLOCK_BYTES, bytes);
    }

    @Override
    public void close() {
      unmaps.forEach(Runnable::run);
    }
  }
}
