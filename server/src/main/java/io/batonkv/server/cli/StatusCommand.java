package io.batonkv.server.cli;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "status", description = "Print the members, and whether the cluster is healthy.")
final class StatusCommand extends AdminCommand {
  @Option(names = "--json", description = "As one JSON object.")
  private boolean json;

  @Override
  List<String> run(AdminClient admin) throws IOException {
    ClusterStatus report = admin.inspect();
    return json ? json(report) : table(report);
  }

  private static List<String> table(ClusterStatus report) {
    ClusterMap map = report.map();
    int width =
        map.members().stream().mapToInt(member -> member.address().length()).max().orElse(0);
    String row = "%-12s  %-" + width + "s  %-8s  %-6s  %9s  %6s";
    List<String> lines = new ArrayList<>();
    lines.add(
        "cluster %s is %s"
            .formatted(
                Member.nameOf(map.id()),
                report.healthy() ? "healthy" : "not healthy: " + report.problem()));
    report.warnings().forEach(warning -> lines.add("warning: " + warning));
    lines.add("");
    lines.add(row.formatted("node", "address", "state", "role", "primaries", "copies"));
    for (Member member : map.members()) {
      String role = member.id() == report.leader() ? "leader" : member.voter() ? "voter" : "-";
      lines.add(
          row.formatted(
              Member.nameOf(member.id()),
              member.address(),
              report.stateOf(member),
              role,
              report.primariesOn(member.id()),
              report.copiesOn(member.id())));
    }
    return lines;
  }

  private static List<String> json(ClusterStatus report) {
    ClusterMap map = report.map();
    String nodes =
        map.members().stream()
            .map(member -> json(report, member))
            .collect(Collectors.joining(",\n"));
    return List.of(
        "{",
        "  \"healthy\": " + report.healthy() + ",",
        "  \"problem\": " + (report.healthy() ? "null" : quoted(report.problem())) + ",",
        "  \"warnings\": ["
            + report.warnings().stream()
                .map(StatusCommand::quoted)
                .collect(Collectors.joining(", "))
            + "],",
        "  \"cluster\": " + quoted(Member.nameOf(map.id())) + ",",
        "  \"mapVersion\": " + map.version() + ",",
        "  \"shards\": " + map.shards().size() + ",",
        "  \"replicas\": " + map.replicas() + ",",
        "  \"minInSync\": " + report.minInSync() + ",",
        "  \"nodes\": [",
        nodes,
        "  ]",
        "}");
  }

  private static String json(ClusterStatus report, Member member) {
    return "    {\"id\": %s, \"address\": %s, \"state\": %s, \"voter\": %s, \"leader\": %s, \"primaries\": %s, \"copies\": %s}"
        .formatted(
            quoted(Member.nameOf(member.id())),
            quoted(member.address()),
            quoted(report.stateOf(member)),
            member.voter(),
            member.id() == report.leader(),
            report.primariesOn(member.id()),
            report.copiesOn(member.id()));
  }

  private static String quoted(String text) {
    return '"' + text.replaceAll("[\"\\\\]", "\\\\$0").replaceAll("\\p{Cc}", " ") + '"';
  }
}
