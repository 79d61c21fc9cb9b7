package io.batonkv.server.cli;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Json;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.persist.DirectoryLock;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "cluster",
    description = "Look at a cluster, or change its members or its number of copies.",
    subcommands = {
      ClusterCommand.Status.class,
      ClusterCommand.Remove.class,
      ClusterCommand.Replicas.class,
      ClusterCommand.Recover.class
    })
final class ClusterCommand {

  /** A subcommand that asks a cluster's leader. */
  @SuppressWarnings("NullAway.Init") // Picocli sets the field.
  abstract static class AdminCommand implements Callable<Integer> {
    @Mixin private LinkFlags link;

    /** Returns the lines of the result. */
    abstract List<String> run(AdminClient admin) throws IOException;

    @Override
    public final Integer call() throws IOException {
      try (AdminClient admin = ClientFlags.admin(link)) {
        Stdout out = new Stdout();
        for (String line : run(admin)) {
          out.line(line);
        }
        out.flush();
        return ExitStatus.DONE;
      }
    }
  }

  @Command(name = "status", description = "Print the members, and whether the cluster is healthy.")
  static final class Status extends AdminCommand {
    @Option(names = "--json", description = "As one JSON object.")
    private boolean json;

    @Override
    List<String> run(AdminClient admin) throws IOException {
      ClusterStatus report = admin.inspect();
      return json ? Json.of(fields(report)).lines().toList() : table(report);
    }

    private static List<String> table(ClusterStatus report) {
      ClusterMap map = report.map();
      int width =
          map.members().stream().mapToInt(member -> member.address().length()).max().orElse(0);
      boolean zoned = map.members().stream().anyMatch(member -> !member.zone().isEmpty());
      String row = "%-12s  %-" + width + "s  %-8s  %-6s  %9s  %6s" + (zoned ? "  %s" : "");
      List<String> lines = new ArrayList<>();
      lines.add(
          "cluster %s is %s"
              .formatted(
                  Member.nameOf(map.id()),
                  report.healthy() ? "healthy" : "not healthy: " + report.problem()));
      report.warnings().forEach(warning -> lines.add("warning: " + warning));
      lines.add("");
      lines.add(row.formatted("node", "address", "state", "role", "primaries", "copies", "zone"));
      for (Member member : map.members()) {
        String role = member.id() == report.leader() ? "leader" : member.voter() ? "voter" : "-";
        lines.add(
            row.formatted(
                Member.nameOf(member.id()),
                member.address(),
                report.stateOf(member),
                role,
                report.primariesOn(member.id()),
                report.copiesOn(member.id()),
                member.zone().isEmpty() ? "-" : member.zone()));
      }
      return lines;
    }

    private static Map<String, @Nullable Object> fields(ClusterStatus report) {
      ClusterMap map = report.map();
      Map<String, @Nullable Object> fields = new LinkedHashMap<>();
      fields.put("healthy", report.healthy());
      fields.put("problem", report.healthy() ? null : report.problem());
      fields.put("warnings", report.warnings());
      fields.put("cluster", Member.nameOf(map.id()));
      fields.put("mapVersion", map.version());
      fields.put("shards", map.shards().size());
      fields.put("replicas", map.replicas());
      fields.put("minInSync", report.minInSync());
      fields.put("nodes", map.members().stream().map(member -> fields(report, member)).toList());
      return fields;
    }

    private static Map<String, @Nullable Object> fields(ClusterStatus report, Member member) {
      Map<String, @Nullable Object> fields = new LinkedHashMap<>();
      fields.put("id", Member.nameOf(member.id()));
      fields.put("address", member.address());
      fields.put("zone", member.zone().isEmpty() ? null : member.zone());
      fields.put("state", report.stateOf(member));

      fields.put("voter", member.voter());
      fields.put("leader", member.id() == report.leader());
      fields.put("primaries", report.primariesOn(member.id()));
      fields.put("copies", report.copiesOn(member.id()));
      return fields;
    }
  }

  @Command(
      name = "remove",
      description = "Move a node's shards to the others, and then take it out of the cluster.")
  @SuppressWarnings("NullAway.Init") // Picocli sets the fields.
  static final class Remove extends AdminCommand {
    @Spec private CommandSpec spec;

    @Parameters(paramLabel = "NODE", description = "Its id or HOST:PORT, as the status shows it.")
    private String node;

    @Option(
        names = "--force",
        description = "For a node that is gone for good: lose the writes that only it has.")
    private boolean force;

    @Override
    List<String> run(AdminClient admin) throws IOException {
      Member member = find(admin.status().map().members());
      admin.remove(
          member.id(),
          force,
          copies -> spec.commandLine().getErr().println(copies + " copies left to move"));
      return List.of("removed node " + member);
    }

    private Member find(List<Member> members) {
      String name = node.strip();
      List<Member> named =
          members.stream()
              .filter(m -> Member.nameOf(m.id()).equalsIgnoreCase(name) || isAt(m, name))
              .toList();
      if (named.size() == 1) {
        return named.get(0);
      }
      throw new UsageException(
          named.isEmpty()
              ? "'" + node + "' is no member; these are " + members
              : "'" + node + "' is the address of several; give the id of one of " + named);
    }

    private static boolean isAt(Member member, String address) {
      return address.contains(":")
          && MapFormat.isAddress(address)
          && (member.address().equalsIgnoreCase(address)
              || resolve(member.address()).equals(resolve(address)));
    }

    private static InetSocketAddress resolve(String address) {
      InetSocketAddress named = NodeAddresses.parse(address).get(0);
      return new InetSocketAddress(named.getHostString(), named.getPort());
    }
  }

  @Command(
      name = "replicas",
      description = "Change how many copies each shard has, and wait until all have that many.")
  @SuppressWarnings("NullAway.Init") // Picocli sets the fields.
  static final class Replicas extends AdminCommand {
    @Spec private CommandSpec spec;

    @Parameters(
        paramLabel = "N",
        description =
            "From 1 to " + ClusterMap.MAX_REPLICAS + ". No node has two copies of a shard.")
    private String count;

    @Override
    List<String> run(AdminClient admin) throws IOException {
      int replicas = (int) Counts.parse(count, 1, ClusterMap.MAX_REPLICAS);
      admin.setReplicas(
          replicas,
          shards -> spec.commandLine().getErr().println(shards + " shards left to change"));
      ClusterStatus after = admin.status();
      long copies = Math.min(replicas, after.map().members().size());
      return List.of(
          "--replicas is %d: each shard is on %d of the nodes, and a write needs %d"
              .formatted(replicas, copies, after.minInSync()));
    }
  }

  @Command(
      name = "recover",
      description = {
        "When most voters are gone for good, make one stopped member the only voter.",
        "Run it on one node only, and never start the lost ones again."
      })
  @SuppressWarnings("NullAway.Init") // Picocli sets the field.
  static final class Recover implements Callable<Integer> {
    @Option(
        names = "--data-dir",
        paramLabel = "DIR",
        required = true,
        description = "The survivor's.")
    private Path dataDir;

    @Override
    public Integer call() throws IOException {
      if (!Files.isDirectory(dataDir)) {
        throw new UsageException("--data-dir: " + dataDir + " is not a directory");
      }
      try (DirectoryLock lock = DirectoryLock.acquire(dataDir)) {
        ClusterMap map = NodeIdentity.recover(lock.disk());
        Stdout out = new Stdout();
        out.line(
            "this node is now the one voter of cluster %s; start it and the other survivors, then remove each lost node with --force"
                .formatted(Member.nameOf(map.id())));
        out.flush();
        return ExitStatus.DONE;
      }
    }
  }
}
