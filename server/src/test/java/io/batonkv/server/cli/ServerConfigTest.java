package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.cluster.ClusterSettings;
import io.batonkv.server.config.Commands;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.persist.JournalSettings;
import io.batonkv.server.serve.NodeSettings;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The storage and cluster flags in a config file, read as far as the settings. No node starts. */
final class ServerConfigTest {
  private static final String PLAIN =
      """
      data-dir=/var/lib/baton/node b
      fsync=always
      snapshot-after=128MiB
      join=127.0.0.1:7400,[::1]:7420
      advertise=127.0.0.2:7411
      replicas=5
      min-in-sync=2
      """;

  private static final String AS_TYPED =
      """
      # The second node
      DATA_DIR = "/var/lib/baton/node b"
        fsync: Always  # the disk is fast
      --snapshot-after = 0.125 GB

      join = 127.0.0.1 , \\
             [::1]:7420
      advertise\t'127.0.0.2:7411'
      Replicas = 5\s
      min_in_sync=2\
      """;

  @TempDir Path directory;
  private final List<NodeSettings> read = new ArrayList<>();
  private final StringWriter err = new StringWriter();

  @Test
  void everyWayOfSavingItGivesTheSameSettings() throws IOException {
    for (String text : List.of(PLAIN, AS_TYPED)) {
      assertEquals(0, parse(text.getBytes(UTF_8)), err::toString);
      assertEquals(
          0, parse(("\uFEFF" + text.replace("\n", "\r\n")).getBytes(UTF_8)), err::toString);
    }
    List<InetSocketAddress> join =
        List.of(
            InetSocketAddress.createUnresolved("127.0.0.1", 7400),
            InetSocketAddress.createUnresolved("::1", 7420));
    assertEquals(4, read.size());
    for (NodeSettings settings : read) {
      assertEquals(Path.of("/var/lib/baton/node b"), settings.dataDir());
      assertEquals(new JournalSettings(Fsync.ALWAYS, 128 << 20), settings.journal());
      assertEquals(new ClusterSettings(join, "127.0.0.2:7411", "", 5, 2), settings.cluster());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "fsync=always. | line 1: --fsync: 'always.' is not one of always, everysec, never",
        "fsync= | line 1: fsync has no value",
        "data-dir=~/baton | line 1: --data-dir: '~/baton' begins with a ~",
        "data-dir = $HOME/x | line 1: --data-dir: '$HOME/x' has a variable that nothing expanded",
        "data-dir = /var/${NODE}/x | a variable that nothing expanded",
        "data-dir = %APPDATA%/x | a variable that nothing expanded",
        "data-dir = ~baton/x | a variable that nothing expanded",
        "shm-dir = /run/user/$(id -u) | a variable that nothing expanded",
        "data-dir = /x ; note | line 1: --data-dir: '/x ; note' has a comment",
        "data-dir = /x // note | has a comment",
        "data-dir = /x; | or a semicolon",
        "data-dir = “/x” | quotes",
        "data-dir = \"/x | quotes",
        "data-dir == /x | a stray character",
        "data-dir = data\\node | a backslash",
        "join=a:1 b:2 | line 1: --join: 'a:1 b:2' is not a node's address",
        "minInSync=2 | the nearest is min-in-sync",
        "min-in-sync=4 | --min-in-sync is 4; it must be from 1 to --replicas, 3",
        "snapshot-after=64 | line 1: --snapshot-after: 64 is out of range: use 64KiB to 1TiB"
      })
  void aValueThatCannotBeMeantIsRefusedWithItsCause(String line, String cause) throws IOException {
    assertEquals(2, parse(line.getBytes(UTF_8)));
    assertTrue(err.toString().contains(cause), err::toString);
  }

  @Test
  void aDirectoryThatExistsIsTakenWhateverItsName() throws IOException {
    Path odd = Files.createDirectory(directory.resolve("$HOME ; note")).resolve("x");
    assertEquals(0, parse(("data-dir = " + odd).getBytes(UTF_8)), err::toString);
    assertEquals(odd, read.get(0).dataDir());
  }

  private int parse(byte[] config) throws IOException {
    Path file = Files.write(directory.resolve("node.properties"), config);
    return Commands.execute(
        Baton.parser(Map.of())
            .setErr(new PrintWriter(err))
            .setExecutionStrategy(
                parsed -> {
                  try {
                    read.add(ServerFlags.settings(parsed.subcommand().commandSpec()));
                    return 0;
                  } catch (RuntimeException e) {
                    return Commands.failed(e, parsed.commandSpec().commandLine());
                  }
                }),
        "server",
        "--config",
        file.toString());
  }
}
