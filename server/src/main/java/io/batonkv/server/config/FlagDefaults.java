package io.batonkv.server.config;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IDefaultValueProvider;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Supplies a flag that was not given from its {@code BATON_*} variable, or else from the command's
 * {@code --config} file.
 */
public final class FlagDefaults implements IDefaultValueProvider {
  private static final String CONFIG = "config";

  /** Kubernetes and Docker give BATON_PORT such a value where there is a service named baton. */
  private static final Pattern SERVICE_URL = Pattern.compile("(tcp|udp|sctp)://.*:\\d+");

  private final Map<String, String> environment;
  private final List<String> everywhere;
  private final Map<Path, Map<String, Property>> files = new HashMap<>();
  private final Map<String, String> origins = new HashMap<>();

  /**
   * A command that has {@code --config} can be supplied with any flag. The others get only {@code
   * everywhere}, so that a forgotten variable cannot change what a single call means.
   */
  public FlagDefaults(Map<String, String> environment, List<String> everywhere) {
    this.environment = environment;
    this.everywhere = everywhere;
  }

  @Override
  public @Nullable String defaultValue(ArgSpec argument) {
    if (!(argument instanceof OptionSpec option) || !isSupplied(option)) {
      return null;
    }
    String key = key(option);
    Property fromFile = configOf(option.command()).get(key);
    Property property = variable(key);
    if (property == null) {
      property = fromFile;
    }
    if (property == null) {
      return null;
    }
    if (option.originalStringValues().isEmpty()) {
      origins.put(key, property.origin());
    }
    return property.value();
  }

  /** Where the flag's value came from, or null if not from here. */
  @Nullable String origin(OptionSpec option) {
    return origins.get(key(option));
  }

  private boolean isSupplied(OptionSpec option) {
    return !option.usageHelp()
        && !option.versionHelp()
        && !key(option).equals(CONFIG)
        && (option.command().findOption(CONFIG) != null
            || everywhere.contains(option.longestName()));
  }

  /**
   * An empty variable counts as unset, as it does when a deployment template leaves it blank. So
   * does one that describes a service.
   */
  private @Nullable Property variable(String key) {
    String name = "BATON_" + key.toUpperCase(Locale.ROOT).replace('-', '_');
    String value = environment.getOrDefault(name, "").strip();
    boolean service = name.endsWith("_PORT") && SERVICE_URL.matcher(value).matches();
    return value.isEmpty() || service ? null : new Property(key, value, name);
  }

  private Map<String, Property> configOf(CommandSpec command) {
    OptionSpec option = command.findOption(CONFIG);
    if (option == null) {
      return Map.of();
    }
    Path file = option.getValue();
    if (file == null) {
      Property variable = variable(CONFIG);
      if (variable == null) {
        return Map.of();
      }
      file = variable.as(UserFiles::path);
    }
    return files.computeIfAbsent(file, path -> read(path, command));
  }

  private Map<String, Property> read(Path file, CommandSpec command) {
    List<String> keys =
        command.options().stream().filter(this::isSupplied).map(FlagDefaults::key).toList();
    Map<String, Property> settings = new HashMap<>();
    for (Property property : PropertiesFile.read("config file", file).values()) {
      String key = property.key().replace('_', '-').replaceFirst("^--", "");
      if (!keys.contains(key)) {
        throw property.refuseKey(keys);
      }
      if (property.value().isEmpty()) {
        throw property.refuse(key + " has no value: give one, or remove the line");
      }
      Property earlier = settings.put(key, property);
      if (earlier != null) {
        throw property.refuse(key + " is also set at " + earlier.origin() + ": keep one of them");
      }
    }
    return settings;
  }

  private static String key(OptionSpec option) {
    return option.longestName().replaceFirst("^-+", "");
  }
}
