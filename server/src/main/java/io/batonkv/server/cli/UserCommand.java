package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.User;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "user",
    description = "List or change the users, as an admin or with the nodes' secret.",
    subcommands = {
      UserCommand.AddUser.class,
      UserCommand.ListUsers.class,
      UserCommand.RotateUser.class,
      UserCommand.RetireUser.class,
      UserCommand.RemoveUser.class
    })
final class UserCommand {

  /** A subcommand that is about one user. */
  @SuppressWarnings("NullAway.Init") // Picocli sets the field.
  abstract static class OneUser extends ClusterCommand.AdminCommand {
    @Parameters(paramLabel = "NAME", description = "Letters, digits and . _ @ -")
    private String name;

    final String name() {
      return UsageException.check(() -> User.checkName(name));
    }

    /** The secret is made here, and only its verifier is sent. */
    final List<String> issueSecret(AdminClient admin, Function<ByteBuffer, UserChange> change)
        throws IOException {
      String secret = Secret.generateFor(name());
      admin.change(change.apply(Secret.of(secret.getBytes(US_ASCII)).verifier().encode()));
      return List.of(secret);
    }
  }

  @Command(
      name = "add",
      description = "Add a user, and print its secret, for --secret-file. It is shown only once.")
  @SuppressWarnings("NullAway.Init") // Picocli sets the fields.
  static final class AddUser extends OneUser {
    @Option(
        names = "--role",
        paramLabel = "ROLE",
        required = true,
        description = "read, write or admin.")
    private String role;

    @Option(
        names = "--prefix",
        paramLabel = "P",
        description = "It may use only the keys that begin with this. May be repeated.")
    private List<String> prefixes = new ArrayList<>();

    @Mixin private KeyArguments keys = new KeyArguments();

    @Override
    List<String> run(AdminClient admin) throws IOException {
      List<ByteBuffer> allowed = prefixes.stream().map(keys::prefix).map(ByteBuffer::wrap).toList();
      Rights rights = UsageException.check(() -> new Rights(role(), allowed));
      return issueSecret(admin, verifier -> UserChange.add(name(), rights, verifier));
    }

    private Role role() {
      return Stream.of(Role.values())
          .filter(each -> each.name().equalsIgnoreCase(role.strip()))
          .findAny()
          .orElseThrow(
              () -> new UsageException("'" + role + "' is no role; choose read, write or admin"));
    }
  }

  @Command(
      name = "list",
      description = "Print each user's name, role, number of secrets and prefixes, between tabs.")
  static final class ListUsers extends ClusterCommand.AdminCommand {
    @Override
    List<String> run(AdminClient admin) throws IOException {
      return admin.users().byName().values().stream().map(ListUsers::line).toList();
    }

    private static String line(User user) {
      StringJoiner line = new StringJoiner("\t");
      line.add(user.name()).add(user.rights().role().toString()).add("" + user.verifiers().size());
      user.rights().prefixes().forEach(prefix -> line.add(Printable.bytes(Rights.bytesOf(prefix))));
      return line.toString();
    }
  }

  @Command(
      name = "rotate",
      description = "Print a new secret for a user. Its older ones work until they are retired.")
  static final class RotateUser extends OneUser {
    @Override
    List<String> run(AdminClient admin) throws IOException {
      return issueSecret(admin, verifier -> UserChange.rotate(name(), verifier));
    }
  }

  @Command(
      name = "retire",
      description = "End all of a user's secrets but the newest, and the links that used them.")
  static final class RetireUser extends OneUser {
    @Override
    List<String> run(AdminClient admin) throws IOException {
      admin.change(UserChange.retire(name()));
      return List.of("user " + name() + " has only its newest secret");
    }
  }

  @Command(name = "remove", description = "Remove a user, and end its links.")
  static final class RemoveUser extends OneUser {
    @Override
    List<String> run(AdminClient admin) throws IOException {
      admin.change(UserChange.remove(name()));
      return List.of("removed user " + name());
    }
  }
}
