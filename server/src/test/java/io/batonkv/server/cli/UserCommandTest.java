package io.batonkv.server.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's steps for users, against a node in a process of its own. */
class UserCommandTest {
  @TempDir Path directory;
  private String address;

  @Test
  void usersAreAddedUsedAndRemovedAndTheLogSaysByWhom() throws Exception {
    Files.writeString(directory.resolve("nodes"), "the secret of the nodes\n");
    try (ChildProcess node =
        baton(
            "server",
            "--port",
            "0",
            "--fabrics",
            "tcp",
            "--in-memory",
            "--tls",
            "always",
            "--secret-file",
            "nodes")) {
      node.awaitOutput("ready");
      address = node.out().split(" ", -1)[3];
      String root = issue("root", as("nodes", "user add root --role admin"));
      String app =
          issue("app", as("root", "user add app --role Write --prefix app/ --prefix id\\\\x00"));

      as("app", "put app/k v").assertExits(0);
      as("app", "get other").assertFails(3, "the user may not do this");
      as("app", "user remove root").assertFails(3, "user app may not do this: it takes an admin");
      as("root", "user add app --role read").assertFails(3, "there is already a user app");
      as("root", "user add x --role admin --prefix p")
          .assertFails(2, "an admin can have no prefix");
      issue("next", as("root", "user rotate app"));
      assertEquals(
          "app\twrite\t2\tapp/\tid\\x00\nroot\tadmin\t1\n",
          as("root", "user list").assertExits(0).out());
      as("root", "user remove app").assertExits(0);
      as("next", "get app/k").assertFails(3, "the client's secret is no user's");

      assertEquals(
          List.of(
              "a holder of the nodes' secret: add user root, with the role admin",
              "user root: add user app, with the role write, prefix 'app/', prefix 'id\\x00'",
              "user root: give user app another secret",
              "user root: remove user app"),
          node.err()
              .lines()
              .filter(line -> line.contains("Audit"))
              .map(line -> line.replaceAll(".*accepted from | at 127[0-9.]*:[0-9]*", ""))
              .toList());
      assertFalse(node.err().contains(root) || node.err().contains(app));
    }
  }

  /** Returns the random part of the secret, which it saves in the file. */
  private String issue(String file, ChildProcess command) throws Exception {
    String secret = command.assertExits(0).out();
    Files.writeString(directory.resolve(file), secret);
    return secret.strip().replaceFirst(".*:", "");
  }

  private ChildProcess as(String secretFile, String command) throws IOException {
    return baton((command + " --nodes " + address + " --secret-file " + secretFile).split(" ", -1));
  }

  private ChildProcess baton(String... arguments) throws IOException {
    return new ChildProcess(Baton.class, directory, Map.of(), arguments);
  }
}
