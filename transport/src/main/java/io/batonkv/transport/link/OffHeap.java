package io.batonkv.transport.link;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Direct buffers and mappings that end when their owner says so, and not when the garbage collector
 * happens to run. To touch one of them after {@link #close} may crash the process.
 *
 * <p>From Java 22 an arena does this. Before that there is only {@code Unsafe.invokeCleaner}, which
 * later versions warn of. Both are reached by reflection, because Baton is built for Java 17.
 */
public abstract class OffHeap implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(OffHeap.class);
  private static final int FIRST_JAVA_WITH_ARENAS = 22;

  private OffHeap() {}

  public static OffHeap open() {
    return Runtime.version().feature() >= FIRST_JAVA_WITH_ARENAS ? new InArena() : new Cleaned();
  }

  /** Frees a buffer that came from {@link ByteBuffer#allocateDirect} or a file's channel. */
  public static void free(ByteBuffer buffer) {
    try {
      Class<?> unsafe = Class.forName("sun.misc.Unsafe");
      Field instance = unsafe.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      unsafe.getMethod("invokeCleaner", ByteBuffer.class).invoke(instance.get(null), buffer);
    } catch (ReflectiveOperationException e) {
      LOG.debug("this JVM leaves a buffer to the garbage collector", e);
    }
  }

  public abstract ByteBuffer allocate(int bytes);

  public abstract ByteBuffer map(FileChannel file, MapMode mode, long offset, int bytes)
      throws IOException;

  /** Frees every buffer. Must be called only once. */
  @Override
  public abstract void close();

  private static final class Cleaned extends OffHeap {
    private final List<ByteBuffer> buffers = new ArrayList<>();

    @Override
    public ByteBuffer allocate(int bytes) {
      return keep(ByteBuffer.allocateDirect(bytes));
    }

    @Override
    public ByteBuffer map(FileChannel file, MapMode mode, long offset, int bytes)
        throws IOException {
      return keep(file.map(mode, offset, bytes));
    }

    @Override
    public void close() {
      buffers.forEach(OffHeap::free);
      buffers.clear();
    }

    private ByteBuffer keep(ByteBuffer buffer) {
      buffers.add(buffer);
      return buffer;
    }
  }

  private static final class InArena extends OffHeap {
    private final Class<?> arenaType;
    private final Class<?> segmentType;
    private final AutoCloseable arena;

    InArena() {
      try {
        arenaType = Class.forName("java.lang.foreign.Arena");
        segmentType = Class.forName("java.lang.foreign.MemorySegment");
        arena = (AutoCloseable) arenaType.getMethod("ofShared").invoke(null);
      } catch (ReflectiveOperationException e) {
        throw unchecked(e);
      }
    }

    @Override
    public ByteBuffer allocate(int bytes) {
      try {
        return bufferOf(arenaType.getMethod("allocate", long.class).invoke(arena, bytes));
      } catch (ReflectiveOperationException e) {
        throw unchecked(e);
      }
    }

    @Override
    public ByteBuffer map(FileChannel file, MapMode mode, long offset, int bytes)
        throws IOException {
      try {
        return bufferOf(
            FileChannel.class
                .getMethod("map", MapMode.class, long.class, long.class, arenaType)
                .invoke(file, mode, offset, bytes, arena));
      } catch (ReflectiveOperationException e) {
        if (e.getCause() instanceof IOException cause) {
          throw cause;
        }
        throw unchecked(e);
      }
    }

    @Override
    public void close() {
      try {
        arena.close();
      } catch (Exception e) {
        throw unchecked(e);
      }
    }

    private ByteBuffer bufferOf(Object segment) throws ReflectiveOperationException {
      return (ByteBuffer) segmentType.getMethod("asByteBuffer").invoke(segment);
    }

    private static IllegalStateException unchecked(Exception e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      return new IllegalStateException("an arena failed: " + cause, cause);
    }
  }
}
