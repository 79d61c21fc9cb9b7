package io.batonkv.protocol.access;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * What a user may do, and the rule for each request.
 *
 * @param prefixes one of which each of its keys must have; empty for all keys
 */
public record Rights(Role role, List<ByteBuffer> prefixes) {
  public static final int MAX_PREFIXES = 16;

  /** Of the nodes' secret, and of anyone at a node that has none. */
  public static final Rights ALL = new Rights(Role.ADMIN, List.of());

  public Rights {
    prefixes = List.copyOf(prefixes);
    if (prefixes.size() > MAX_PREFIXES) {
      throw new IllegalArgumentException("a user has at most " + MAX_PREFIXES + " prefixes");
    } else if (role == Role.ADMIN && !prefixes.isEmpty()) {
      throw new IllegalArgumentException(
          "an admin can have no prefix, since it could add a user that has none");
    } else if (prefixes.stream().anyMatch(p -> !Limits.isEntry(p.remaining(), 0))) {
      throw new IllegalArgumentException("a prefix has 1 to " + Limits.MAX_KEY_BYTES + " bytes");
    }
  }

  public boolean mayWrite() {
    return role != Role.READ;
  }

  public boolean seesAllKeys() {
    return prefixes.isEmpty();
  }

  /** Whether no request for data needs to be looked at. */
  public boolean isUnlimited() {
    return mayWrite() && seesAllKeys();
  }

  /** Whether it may see this key, and so all keys that begin with it. */
  public boolean covers(ByteBuffer buffer, int offset, int length) {
    for (int i = 0; i < prefixes.size(); i++) {
      if (begins(prefixes.get(i), buffer, offset, length)) {
        return true;
      }
    }
    return seesAllKeys();
  }

  /** There is no default, so that a new operation does not compile without a rule. */
  public boolean permits(Request request) {
    boolean hasKey = covers(request.buffer(), request.keyOffset(), request.keyLength());
    return switch (request.operation()) {
      case MAP, RAILS -> true;
      // A reader reserves keys too, or writers could starve its transactions.
      case GET, GET_STRIPE, VALIDATE, RESERVE, SCAN, WATCH -> hasKey;
      case DELETE, INCREMENT, EXPIRE -> mayWrite() && hasKey;
      // Stripes are for rdma, which a user with a prefix does not get, and go by name, not by key.
      case PUT -> mayWrite() && (request.isStaged() ? seesAllKeys() : hasKey);
      case STAGE -> isUnlimited();
      case COMMIT -> mayWrite() && hasKey && coversTransaction(request);
      case RANGE -> coversRange(request);
      // A backup's mark holds back the writes to all keys.
      case MARK -> request.argument() == 0 ? hasKey : seesAllKeys();
      case LEASE -> seesAllKeys();
    };
  }

  private boolean coversTransaction(Request commit) {
    KeyAccess access =
        new KeyAccess(
            commit.buffer().slice(commit.valueOffset(), commit.valueLength()).order(LITTLE_ENDIAN));
    while (access.next()) {
      if (!covers(access.buffer(), access.keyOffset(), access.keyLength())) {
        return false;
      }
    }
    return true;
  }

  private boolean coversRange(Request request) {
    RangeQuery range =
        RangeQuery.read(request.buffer(), request.valueOffset(), request.valueLength());
    return seesAllKeys() || prefixes.stream().anyMatch(prefix -> holds(bytesOf(prefix), range));
  }

  public static byte[] bytesOf(ByteBuffer prefix) {
    byte[] bytes = new byte[prefix.remaining()];
    prefix.get(prefix.position(), bytes);
    return bytes;
  }

  private static boolean holds(byte[] prefix, RangeQuery range) {
    byte[] end = RangeQuery.afterPrefix(prefix);
    return Arrays.compareUnsigned(range.from(), prefix) >= 0
        && (end.length == 0
            || (range.to().length > 0 && Arrays.compareUnsigned(range.to(), end) <= 0));
  }

  private static boolean begins(ByteBuffer prefix, ByteBuffer key, int offset, int length) {
    int same = 0;
    while (same < Math.min(length, prefix.remaining())
        && prefix.get(prefix.position() + same) == key.get(offset + same)) {
      same++;
    }
    return same == prefix.remaining();
  }
}
