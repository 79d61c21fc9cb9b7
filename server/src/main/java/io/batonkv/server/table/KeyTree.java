package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A set of keys in unsigned byte order: a B+ tree off the heap. It holds nothing but the keys, so
 * an overwrite, or an entry's move between homes, never touches it.
 *
 * <p>An inner node lists each child under the lowest key that the child may have. That is the empty
 * key for the leftmost child of each level. Every node but the root has at least two entries.
 */
public final class KeyTree implements AutoCloseable {
  /** Working copies of the nodes from a leaf, which is the first, up to the root. */
  private KeyTreeNode[] path = {new KeyTreeNode(true)};

  /** For each level, a working copy of the node beside the path's. */
  private KeyTreeNode[] siblings = {new KeyTreeNode(true)};

  private final ByteBuffer keyBuffer =
      ByteBuffer.allocate(Limits.MAX_KEY_BYTES).order(LITTLE_ENDIAN);
  private final byte[] key = keyBuffer.array();
  private final Item current = new Item();
  private int rootLevel;

  private long memoryBytes;

  // Of the walk that is under way.
  private int step;
  private boolean hasKey;

  KeyTree() {
    store(path[0]);
  }

  /** What its nodes take. */
  public long memoryBytes() {
    return memoryBytes;
  }

  /** Does nothing if the key is there. */
  public void add(Item item) {
    item.copyKey(keyBuffer, 0);
    if (!descend(key, item.keyLength())) {
      path[0].insert(key, item.keyLength(), 0);
      settle();
    }
  }

  /** Does nothing if the key is not there. */
  void remove(Item item) {
    item.copyKey(keyBuffer, 0);
    if (descend(key, item.keyLength())) {
      path[0].remove();
      settle();
    }
  }

  /**
   * Begins a walk up through the keys from {@code bound} on, or in reverse down through those below
   * it. The walk is good until the tree changes.
   */
  public void seek(byte[] bound, boolean reverse) {
    descend(bound, bound.length);
    path[0].index -= reverse ? 0 : 1;
    step = reverse ? -1 : 1;
    hasKey = false;
  }

  /** Moves to the walk's next {@link #key}. Returns false, and ends the walk, if there is none. */
  public boolean next() {
    KeyTreeNode leaf = path[0];
    int left = leaf.index;
    int level = 0;
    for (leaf.index += step; !path[level].isAtEntry(); path[level].index += step) {
      if (level++ == rootLevel) {
        return false;
      }
    }
    int known = hasKey && level == 0 ? leaf.sharedAt(Math.max(left, leaf.index)) : 0;
    for (; level > 0; level--) {
      KeyTreeNode child = path[level - 1].load(path[level].child());
      child.index = step > 0 ? 0 : child.count() - 1;
    }
    current.key(keyBuffer, 0, leaf.copyKey(key, known));
    hasKey = true;
    return true;
  }

  /** It lies at the start of its buffer's array, and is valid until the next call. */
  public Item key() {
    return current;
  }

  @Override
  public void close() {
    free(rootLevel);
  }

  /**
   * Loads the path to a key's place, and returns whether it is there. The root is always loaded.
   */
  private boolean descend(byte[] sought, int length) {
    for (int level = rootLevel; level > 0; level--) {
      if (!path[level].seek(sought, length)) {
        path[level].index--;
      }
      path[level - 1].load(path[level].child());
    }
    return path[0].seek(sought, length);
  }

  /** Stores the leaf that has changed, and each node above it that changes as a result. */
  private void settle() {
    for (int level = 0; level < rootLevel; level++) {
      if (!settleChild(level)) {
        return;
      }
    }
    if (path[rootLevel].isOverfull()) {
      addRoot();
      settleChild(rootLevel - 1);
    } else if (rootLevel > 0 && path[rootLevel].count() == 1) {
      memoryBytes -= path[rootLevel--].free();
    }
    store(path[rootLevel]);
  }

  /** Returns whether its parent has changed. */
  private boolean settleChild(int level) {
    KeyTreeNode parent = path[level + 1];
    // A sparse node that is merged may come out overfull, and the split then evens the two out.
    boolean merges = path[level].isSparse();
    if (merges) {
      merge(level);
    }
    KeyTreeNode node = path[level];
    KeyTreeNode upper = siblings[level];
    int separatorLength = node.isOverfull() ? node.splitInto(upper.clear(), key) : 0;
    store(node);
    boolean moves = parent.child() != node.address();
    parent.setChild(node.address());
    if (separatorLength > 0) {
      store(upper);
      parent.seek(key, separatorLength);
      parent.insert(key, separatorLength, upper.address());
    }
    return merges || moves || separatorLength > 0;
  }

  /** Joins the path's node with a neighbour. The lower of the two stays, and is then the path's. */
  private void merge(int level) {
    KeyTreeNode parent = path[level + 1];
    KeyTreeNode lower = path[level];
    KeyTreeNode upper = siblings[level];
    parent.index = Math.max(0, parent.index - 1);
    boolean isFirst = parent.child() == lower.address();
    if (!isFirst) {
      upper = lower;
      lower = siblings[level].load(parent.child());
    }
    parent.index++;
    if (isFirst) {
      upper.load(parent.child());
    }
    lower.absorb(upper, key);
    memoryBytes -= upper.free();
    parent.remove();
    parent.index--;
    path[level] = lower;
    siblings[level] = upper;
  }

  private void addRoot() {
    long child = path[rootLevel++].address();
    if (rootLevel == path.length) {
      path = Arrays.copyOf(path, rootLevel + 1);
      siblings = Arrays.copyOf(siblings, rootLevel + 1);
      path[rootLevel] = new KeyTreeNode(false);
      siblings[rootLevel] = new KeyTreeNode(false);
    }
    KeyTreeNode root = path[rootLevel].clear();
    root.seek(key, 0);
    root.insert(key, 0, child);
  }

  private void store(KeyTreeNode node) {
    memoryBytes += node.store();
  }

  private void free(int level) {
    KeyTreeNode node = path[level];
    for (node.index = 0; level > 0 && node.isAtEntry(); node.index++) {
      path[level - 1].load(node.child());
      free(level - 1);
    }
    memoryBytes -= node.free();
  }
}
