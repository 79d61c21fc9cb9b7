package io.batonkv.protocol.access;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An admin's change to one user. It carries a new secret's verifier, and never the secret.
 *
 * @param user as it is to be added; otherwise only its name, and for a rotation its new verifier
 */
@SuppressWarnings("EnumOrdinal") // The order of the kinds is their code.
public record UserChange(UserChange.Kind kind, User user) {
  private static final Rights UNUSED = new Rights(Role.READ, List.of());

  /** In the order of their codes. */
  public enum Kind {
    ADD,
    /** Gives the user another secret, beside those that it has. */
    ROTATE,
    /** Leaves it only its newest secret. */
    RETIRE,
    REMOVE
  }

  public static UserChange add(String name, Rights rights, ByteBuffer verifier) {
    return new UserChange(Kind.ADD, new User(name, rights, List.of(verifier)));
  }

  public static UserChange rotate(String name, ByteBuffer verifier) {
    return new UserChange(Kind.ROTATE, new User(name, UNUSED, List.of(verifier)));
  }

  public static UserChange retire(String name) {
    return new UserChange(Kind.RETIRE, new User(name, UNUSED, List.of()));
  }

  public static UserChange remove(String name) {
    return new UserChange(Kind.REMOVE, new User(name, UNUSED, List.of()));
  }

  public static UserChange decode(ByteBuffer in) throws ProtocolException {
    int code = in.hasRemaining() ? in.get() : -1;
    if (code < 0 || code >= Kind.values().length) {
      throw new ProtocolException("an unknown change to a user");
    }
    Kind kind = Kind.values()[code];
    User user = User.read(in.order(LITTLE_ENDIAN));
    if (user.verifiers().size() != (kind == Kind.ADD || kind == Kind.ROTATE ? 1 : 0)) {
      throw new ProtocolException("a malformed change to a user");
    }
    return new UserChange(kind, user);
  }

  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(1 + user.bytes()).order(LITTLE_ENDIAN);
    user.put(out.put((byte) kind.ordinal()));
    return out.array();
  }

  public boolean isDoneIn(Users users) {
    User now = users.find(user.name());
    return switch (kind) {
      case ADD, ROTATE -> now != null && now.verifiers().containsAll(user.verifiers());
      case RETIRE -> now != null && now.verifiers().size() == 1;
      case REMOVE -> now == null;
    };
  }

  /** Why it cannot be made, or an empty string. */
  public String problemIn(Users users) {
    try {
      Users unused = apply(users);
      return "";
    } catch (IllegalArgumentException e) {
      return String.valueOf(e.getMessage());
    }
  }

  /** Throws {@link IllegalArgumentException} with its {@link #problemIn problem}. */
  public Users apply(Users users) {
    String name = user.name();
    User old = users.find(name);
    if (old == null) {
      if (kind != Kind.ADD) {
        throw new IllegalArgumentException("there is no user " + name);
      }
      return users.with(name, user);
    } else if (isDoneIn(users)) {
      return users;
    }
    List<ByteBuffer> verifiers = new ArrayList<>(old.verifiers());
    switch (kind) {
      case ADD -> throw new IllegalArgumentException("there is already a user " + name);
      case ROTATE -> verifiers.addAll(user.verifiers());
      case RETIRE -> verifiers.subList(0, Math.max(0, verifiers.size() - 1)).clear();
      case REMOVE -> {
        return users.with(name, null);
      }
    }
    return users.with(name, new User(name, old.rights(), verifiers));
  }
}
