package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * What goes before the body of a request. A reply is a bare body.
 *
 * <pre>
 *  0         1             9                17            25
 *  +---------+-------------+----------------+-------------+------+
 *  | kind u8 | cluster u64 | generation u64 | to node u64 | body |   big-endian
 *  +---------+-------------+----------------+-------------+------+
 * </pre>
 */
final class RaftEnvelope {
  private static final int BYTES = 25;

  /**
   * The body is Ratis's message of that name, except for TERM: none, and a u64 in reply. For PIN
   * see {@link VersionPin}.
   */
  enum Kind {
    TERM(1),
    REQUEST_VOTE(2),
    APPEND_ENTRIES(3),
    INSTALL_SNAPSHOT(4),
    START_ELECTION(5),
    PIN(6);

    private final int code;

    Kind(int code) {
      this.code = code;
    }
  }

  private RaftEnvelope() {}

  static byte[] wrap(Settings from, long to, Kind kind, byte[] body) {
    return ByteBuffer.allocate(BYTES + body.length)
        .put((byte) kind.code)
        .putLong(from.clusterId())
        .putLong(from.generation())
        .putLong(to)
        .put(body)
        .array();
  }

  /** Refuses a request that is not for this node of this group. */
  static Kind check(Settings at, byte[] request) throws IOException {
    if (request.length < BYTES) {
      throw new IOException("a Raft request of " + request.length + " bytes is too short");
    }
    ByteBuffer header = ByteBuffer.wrap(request);
    int code = header.get();
    long cluster = header.getLong();
    long generation = header.getLong();
    long to = header.getLong();
    if (cluster != at.clusterId() || generation != at.generation() || to != at.self()) {
      throw new IOException(
          String.format(
              "a Raft request for node %x of cluster %x, generation %d, reached node %x of cluster %x, generation %d",
              to, cluster, generation, at.self(), at.clusterId(), at.generation()));
    }
    for (Kind kind : Kind.values()) {
      if (kind.code == code) {
        return kind;
      }
    }
    throw new IOException("a Raft request has the unknown kind " + code);
  }

  static ByteBuffer body(byte[] request) {
    return ByteBuffer.wrap(request, BYTES, request.length - BYTES);
  }
}
