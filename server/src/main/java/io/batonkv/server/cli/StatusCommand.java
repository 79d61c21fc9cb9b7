package io.batonkv.server.cli;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.config.Json;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "status", description = "Print the members, and whether the cluster is healthy.")
final class StatusCommand extends AdminCommand {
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

  private static Map<String, Object> fields(ClusterStatus report, Member member) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("id", Member.nameOf(member.id()));
    fields.put("address", member.address());
    fields.put("state", report.stateOf(member));
    fields.put("voter", member.voter());
    fields.put("leader", member.id() == report.leader());
    fields.put("primaries", report.primariesOn(member.id()));
    fields.put("copies", report.copiesOn(member.id()));
    return fields;
  }
}
