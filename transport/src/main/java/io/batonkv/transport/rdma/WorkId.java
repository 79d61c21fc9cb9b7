package io.batonkv.transport.rdma;

/**
 * The id of a work request, which after a failure is all that a completion can be trusted for.
 *
 * <pre>
 *  63           32         16        15         0
 *  | generation | slot     | receive | index    |
 * </pre>
 *
 * <p>Generation and slot are the link's tag: a slot is reused, and the generation tells its links
 * apart.
 */
final class WorkId {
  private static final long RECEIVE = 1 << 15;

  private WorkId() {}

  static long tag(int generation, int slot) {
    return (long) generation << 32 | (long) slot << 16;
  }

  static long receive(long tag, int index) {
    return tag | RECEIVE | index;
  }

  static long send(long tag, int index) {
    return tag | index;
  }

  static long tagOf(long id) {
    return id & ~0xFFFFL;
  }

  static int slot(long id) {
    return (int) id >>> 16;
  }

  static boolean isReceive(long id) {
    return (id & RECEIVE) != 0;
  }

  static int index(long id) {
    return (int) (id & (RECEIVE - 1));
  }
}
