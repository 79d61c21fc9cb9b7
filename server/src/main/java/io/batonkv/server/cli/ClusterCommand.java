package io.batonkv.server.cli;

import picocli.CommandLine.Command;

@Command(
    name = "cluster",
    description = "Look at a cluster, or change its members.",
    subcommands = {StatusCommand.class, RemoveCommand.class, RecoverCommand.class})
final class ClusterCommand {}
