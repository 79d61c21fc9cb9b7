package io.batonkv.server.history;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the watched prefixes of a key. They are sorted, so all of a key's are among the last one
 * that does not sort after the key, and that one's ancestors.
 */
final class PrefixTable {
  private final List<PrefixHistory> sorted = new ArrayList<>();

  private PrefixFilter filter = new PrefixFilter();

  /** How many of the filter's prefixes have been removed. */
  private int stale;

  /** The longest prefix of a key in a little-endian buffer. The others are its ancestors. */
  @Nullable PrefixHistory longestOf(ByteBuffer key, int offset, int length) {
    return filter.mayHavePrefixOf(key, offset, length) ? search(key, offset, length) : null;
  }

  private @Nullable PrefixHistory search(ByteBuffer key, int offset, int length) {
    int index = countUpTo(key, offset, length) - 1;
    PrefixHistory found = index < 0 ? null : sorted.get(index);
    while (found != null && found.compareTo(key, offset, length) != 0) {
      found = found.parent;
    }
    return found;
  }

  @Nullable PrefixHistory get(byte[] prefix) {
    PrefixHistory found = search(ByteBuffer.wrap(prefix), 0, prefix.length);
    return found != null && found.prefix.length == prefix.length ? found : null;
  }

  void add(PrefixHistory added) {
    ByteBuffer prefix = ByteBuffer.wrap(added.prefix);
    added.parent = search(prefix, 0, prefix.limit());
    int index = countUpTo(prefix, 0, prefix.limit());
    reparent(index, added, added.parent, added);
    sorted.add(index, added);
    filter.add(added.prefix);
  }

  void remove(PrefixHistory removed) {
    int index = countUpTo(ByteBuffer.wrap(removed.prefix), 0, removed.prefix.length) - 1;
    sorted.remove(index);
    reparent(index, removed, removed, removed.parent);
    if (++stale > sorted.size() / 2) {
      stale = 0;
      filter = new PrefixFilter();
      sorted.forEach(each -> filter.add(each.prefix));
    }
  }

  /** How many prefixes do not sort after the key. */
  private int countUpTo(ByteBuffer key, int offset, int length) {
    int low = 0;
    for (int high = sorted.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (sorted.get(middle).compareTo(key, offset, length) <= 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** Goes through the prefixes that start with {@code above}, which lie together from an index. */
  private void reparent(
      int index, PrefixHistory above, @Nullable PrefixHistory from, @Nullable PrefixHistory to) {
    for (PrefixHistory each : sorted.subList(index, sorted.size())) {
      if (above.compareTo(ByteBuffer.wrap(each.prefix), 0, each.prefix.length) != 0) {
        return;
      }
      each.parent = each.parent == from ? to : each.parent;
    }
  }
}
