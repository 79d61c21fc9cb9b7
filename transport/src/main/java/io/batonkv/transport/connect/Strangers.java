package io.batonkv.transport.connect;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * One thread's connections that have yet to authenticate. When there are too many, the one that has
 * been quiet for longest is dropped, so that silent ones cannot keep clients out.
 */
public final class Strangers<T> {
  /** At the {@link AcceptRate}, so many leave a peer four seconds for each of its steps. */
  private static final int MOST = 8192;

  /** Four times what one in the middle of a TLS handshake takes of the heap. */
  private static final int HEAP_BYTES_EACH = 64 << 10;

  private static final int DESCRIPTORS_EACH = 4;

  private final Set<T> quietestFirst = new LinkedHashSet<>();
  private final int limit;
  private final Consumer<T> drop;

  public Strangers(int limit, Consumer<T> drop) {
    this.limit = Math.max(1, limit);
    this.drop = drop;
  }

  /** How many one port can have, and leave the node most of its heap and descriptors. */
  public static int limitOfPort() {
    long descriptors =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount()
            : Long.MAX_VALUE;
    long byHeap = Runtime.getRuntime().maxMemory() / HEAP_BYTES_EACH;
    return (int) Math.min(MOST, Math.min(byHeap, descriptors / DESCRIPTORS_EACH));
  }

  /** Takes a new one, or notes that one has been heard from. */
  public void add(T stranger) {
    quietestFirst.remove(stranger);
    if (quietestFirst.size() == limit) {
      T quietest = quietestFirst.iterator().next();
      quietestFirst.remove(quietest);
      drop.accept(quietest);
    }
    quietestFirst.add(stranger);
  }

  public void remove(T stranger) {
    quietestFirst.remove(stranger);
  }

  public List<T> all() {
    return List.copyOf(quietestFirst);
  }
}
