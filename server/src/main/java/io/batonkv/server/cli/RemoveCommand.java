package io.batonkv.server.cli;

import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "remove",
    description = "Move a node's shards to the others, and then take it out of the cluster.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class RemoveCommand extends AdminCommand {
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
