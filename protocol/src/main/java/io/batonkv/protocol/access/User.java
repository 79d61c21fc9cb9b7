package io.batonkv.protocol.access;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One user. Its rights never change, so a link can keep them for as long as its secret is good.
 *
 * <pre>
 *  user:  | name (bytes) | role (1) | prefixes (1) | prefix (bytes) ... | secrets (1) | verifier (64) ...
 *  bytes: | length (2) | ...
 * </pre>
 *
 * @param verifiers what a node checks each of its secrets with, the newest last
 */
@SuppressWarnings("EnumOrdinal") // The order of the roles is their code.
public record User(String name, Rights rights, List<ByteBuffer> verifiers) {
  public static final int MAX_SECRETS = 4;

  private static final int VERIFIER_BYTES = 64;
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._@-]{0,63}");

  public User {
    checkName(name);
    verifiers = List.copyOf(verifiers);
    if (verifiers.size() > MAX_SECRETS) {
      throw new IllegalArgumentException(
          "user %s has %d secrets, the most it may; retire the older ones first"
              .formatted(name, MAX_SECRETS));
    }
  }

  /** The name is not quoted, in case a secret was typed in its place. */
  public static String checkName(String name) {
    if (!NAME.matcher(name).matches()) {
      throw new IllegalArgumentException(
          "a user's name is a letter or a digit, and then up to 63 of those or . _ @ -");
    } else if (name.equals("default")) {
      throw new IllegalArgumentException("the Redis port knows the nodes' secret as 'default'");
    }
    return name;
  }

  int bytes() {
    return 5
        + name.length()
        + rights.prefixes().stream().mapToInt(prefix -> Short.BYTES + prefix.remaining()).sum()
        + verifiers.size() * VERIFIER_BYTES;
  }

  void put(ByteBuffer out) {
    out.putShort((short) name.length()).put(name.getBytes(US_ASCII));
    out.put((byte) rights.role().ordinal()).put((byte) rights.prefixes().size());
    rights.prefixes().forEach(p -> out.putShort((short) p.remaining()).put(p.duplicate()));
    out.put((byte) verifiers.size());
    verifiers.forEach(verifier -> out.put(verifier.duplicate()));
  }

  static User read(ByteBuffer in) throws ProtocolException {
    try {
      String name = US_ASCII.decode(take(in, in.getShort())).toString();
      Role role = Role.values()[in.get()];
      List<ByteBuffer> prefixes =
          Stream.generate(() -> take(in, in.getShort())).limit(in.get()).toList();
      return new User(
          name,
          new Rights(role, prefixes),
          Stream.generate(() -> take(in, VERIFIER_BYTES)).limit(in.get()).toList());
    } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException e) {
      throw new ProtocolException("a malformed user");
    }
  }

  private static ByteBuffer take(ByteBuffer in, int length) {
    byte[] bytes = Rights.bytesOf(in.slice(in.position(), length));
    in.position(in.position() + length);
    return ByteBuffer.wrap(bytes);
  }
}
