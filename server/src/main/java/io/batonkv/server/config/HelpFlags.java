package io.batonkv.server.config;

import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** Picocli's own help flags are named by variables, which {@link Commands} does not expand. */
final class HelpFlags {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Show the version.")
  boolean version;
}
