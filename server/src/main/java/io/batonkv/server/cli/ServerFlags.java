package io.batonkv.server.cli;

import io.batonkv.server.config.Commands;
import io.batonkv.server.config.SecretFile;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Setting;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Secret;
import java.nio.file.Path;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * The flags of {@code baton server}: one for each of the {@link Settings}, and {@code --config}.
 */
final class ServerFlags {
  private ServerFlags() {}

  static void addTo(CommandSpec command) {
    command.addOption(
        OptionSpec.builder("--config")
            .paramLabel("FILE")
            .type(Path.class)
            .converters(UserFiles::path)
            .description("Properties, named as the flags below are.")
            .build());
    Settings.all().forEach(setting -> command.addOption(option(setting)));
  }

  /** The settings that the parsed command line gives. */
  static NodeSettings settings(CommandSpec command) {
    NodeSettings.Builder node = NodeSettings.builder();
    for (Setting<?> setting : Settings.all()) {
      Object given = command.findOption(setting.flag()).getValue();
      if (given != null) {
        node.parse(
            setting, given instanceof String[] items ? String.join(",", items) : given.toString());
      }
    }
    String secretFile = command.findOption(Settings.SECRET_FILE.flag()).getValue();
    if (secretFile != null) {
      node.secret(Secret.of(SecretFile.read(UserFiles.path(secretFile))));
    }
    return withDataDir(UsageException.check(node::build));
  }

  /**
   * The default directory is named after {@code --port} as given, so a command finds its data
   * again.
   */
  private static NodeSettings withDataDir(NodeSettings given) {
    return given.dataDir() != null || given.get(Settings.IN_MEMORY)
        ? given
        : given.toBuilder().dataDir(Path.of("baton-data", Integer.toString(given.port()))).build();
  }

  /**
   * The option keeps the text, but checks it at once, so that an error can say where it came from.
   */
  private static OptionSpec option(Setting<?> setting) {
    String range =
        setting.type().range().isEmpty() ? "" : " Range: " + setting.type().range() + ".";
    OptionSpec.Builder option =
        OptionSpec.builder(setting.flag())
            .description(
                setting.description() + range + " Default: " + setting.describeDefault() + ".");
    if (setting.type().isSwitch()) {
      // Without the fallback, Picocli would make the flag mean the opposite of a variable's "true".
      return option
          .type(Boolean.class)
          .converters(Commands::parseSwitch)
          .fallbackValue("true")
          .build();
    }
    return option
        .paramLabel(setting.type().label())
        .type(
            setting.type().isList() && !setting.equals(Settings.JOIN)
                ? String[].class
                : String.class)
        .converters(
            text -> {
              setting.type().parse(text);
              return text;
            })
        .build();
  }
}
