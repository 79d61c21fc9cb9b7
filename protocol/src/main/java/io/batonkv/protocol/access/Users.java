package io.batonkv.protocol.access;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A store's users. As bytes they lie end to end, so that none take no bytes. */
public record Users(SortedMap<String, User> byName) {
  public static final Users NONE = new Users(new TreeMap<>());

  /** They travel with each new map. This is about 2,500 users with one short prefix each. */
  public static final int MAX_BYTES = 256 << 10;

  public Users {
    byName = Collections.unmodifiableSortedMap(new TreeMap<>(byName));
  }

  /** Takes the rest of the buffer. */
  public static Users decode(ByteBuffer bytes) throws ProtocolException {
    if (bytes.remaining() > MAX_BYTES) {
      throw new ProtocolException("users of " + bytes.remaining() + " bytes");
    }
    SortedMap<String, User> byName = new TreeMap<>();
    for (bytes.order(LITTLE_ENDIAN); bytes.hasRemaining(); ) {
      User user = User.read(bytes);
      byName.put(user.name(), user);
    }
    return new Users(byName);
  }

  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(bytes()).order(LITTLE_ENDIAN);
    byName.values().forEach(user -> user.put(out));
    return out.array();
  }

  public @Nullable User find(String name) {
    return byName.get(name);
  }

  /** Null removes the user. */
  Users with(String name, @Nullable User user) {
    SortedMap<String, User> next = new TreeMap<>(byName);
    next.compute(name, (same, old) -> user);
    Users users = new Users(next);
    if (users.bytes() > MAX_BYTES) {
      throw new IllegalArgumentException(
          "the users would take more than " + (MAX_BYTES >> 10) + " KiB; remove some");
    }
    return users;
  }

  private int bytes() {
    return byName.values().stream().mapToInt(User::bytes).sum();
  }
}
