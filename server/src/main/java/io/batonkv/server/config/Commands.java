package io.batonkv.server.config;

import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Makes every command behave alike: literal arguments, one-line errors and exit statuses. */
public final class Commands {
  private Commands() {}

  /**
   * Comes first in a command's main. Programs read its output, and libraries format numbers into
   * file names: with Arabic digits, jffi does not find its own native code.
   */
  public static void ignoreLocale() {
    Locale.setDefault(Locale.ROOT);
  }

  /** A parser for the command and its subcommands, with results on stdout and errors on stderr. */
  public static CommandLine parser(Object command) {
    return new CommandLine(command)
        .addMixin("help", new HelpFlags())
        // Keys and values are data: "@file" and "${name}" mean themselves.
        .setExpandAtFiles(false)
        .setInterpolateVariables(false)
        .setPosixClusteredShortOptionsAllowed(false)
        .setOverwrittenOptionsAllowed(true)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(28)
        .registerConverter(Duration.class, Durations::parse)
        .registerConverter(Path.class, UserFiles::path)
        .registerConverter(Boolean.class, Commands::parseSwitch)
        .registerConverter(boolean.class, Commands::parseSwitch)
        .setOut(utf8(System.out))
        .setErr(utf8(System.err))
        .setParameterExceptionHandler((failure, args) -> wrongUsage(failure))
        .setExecutionExceptionHandler((failure, failed, parsed) -> failed(failure, failed));
  }

  /** Runs the command and returns its exit status. */
  public static int execute(CommandLine parser, String... args) {
    try {
      return parser.execute(args);
    } catch (OutOfMemoryError e) {
      complain(parser, "out of memory (" + e.getMessage() + "): ask for less, or raise -Xmx");
      return ExitStatus.COULD_NOT;
    } finally {
      parser.getOut().flush();
      parser.getErr().flush();
    }
  }

  /** Writes one line on stderr, under the command's name. */
  public static void complain(CommandLine command, String message) {
    command
        .getErr()
        .println(command.getCommandSpec().root().name() + ": " + Printable.text(message));
  }

  private static PrintWriter utf8(OutputStream stream) {
    return new PrintWriter(new OutputStreamWriter(stream, StandardCharsets.UTF_8), true);
  }

  public static boolean parseSwitch(String text) {
    return switch (text.strip().toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on", "1" -> true;
      case "false", "no", "off", "0" -> false;
      default -> throw new UsageException("'" + text + "' is neither true nor false");
    };
  }

  private static int wrongUsage(ParameterException failure) {
    complain(failure.getCommandLine(), explain(failure));
    return ExitStatus.WRONG_USAGE;
  }

  private static String explain(ParameterException failure) {
    CommandLine command = failure.getCommandLine();
    String message = describe(failure.getCause() instanceof UsageException cause ? cause : failure);
    if (failure.getArgSpec() instanceof OptionSpec option) {
      String origin =
          command.getDefaultValueProvider() instanceof FlagDefaults defaults
              ? defaults.origin(option)
              : null;
      String flag = failure.getCause() instanceof UsageException ? option.longestName() + ": " : "";
      return (origin == null ? "" : origin + ": ") + flag + message;
    }
    if (failure.getCause() instanceof UsageException) {
      return message;
    }
    if (failure instanceof UnmatchedArgumentException unmatched) {
      message = explainUnmatched(unmatched);
    }
    return message + "; see " + command.getCommandSpec().qualifiedName() + " --help";
  }

  /**
   * Picocli would quote every word that is left over, as in {@code --secret WORD} or a value whose
   * quotes were forgotten. Only the name of a flag or a command is safe to repeat.
   */
  private static String explainUnmatched(UnmatchedArgumentException failure) {
    CommandLine command = failure.getCommandLine();
    String word = failure.getUnmatched().stream().findFirst().orElse("").split("=", 2)[0];
    if (word.matches("--[a-zA-Z][a-zA-Z_-]*|-[a-zA-Z]")) {
      List<String> flags =
          command.getCommandSpec().options().stream().map(OptionSpec::longestName).toList();
      return "unknown option '" + word + "'; the nearest is " + Spelling.nearest(word, flags);
    }
    if (word.startsWith("-")) {
      return "an argument starts with a dash, but is no option; put -- before it if it is data";
    }
    if (command.getSubcommands().isEmpty()) {
      return "too many arguments; quote one that has spaces";
    }
    return "unknown command '%s'; the nearest is %s"
        .formatted(word, Spelling.nearest(word, command.getSubcommands().keySet()));
  }

  /** Reports the failure in one line, and returns the exit status for it. */
  public static int failed(Exception thrown, CommandLine command) {
    Throwable failure = unwrap(thrown);
    complain(command, describe(failure));
    if (Logging.isVerbose()) {
      failure.printStackTrace(command.getErr());
    }
    return failure instanceof UsageException ? ExitStatus.WRONG_USAGE : ExitStatus.COULD_NOT;
  }

  /** What went wrong, on whichever thread. */
  public static String reason(Throwable thrown) {
    return describe(unwrap(thrown));
  }

  private static Throwable unwrap(Throwable thrown) {
    boolean wrapper = thrown instanceof CompletionException || thrown instanceof ExecutionException;
    return wrapper && thrown.getCause() != null ? unwrap(thrown.getCause()) : thrown;
  }

  private static String describe(Throwable failure) {
    String message = failure.getMessage();
    return message == null ? failure.toString() : message;
  }

  /** The version in the jar's manifest. */
  public static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Commands.class.getPackage().getImplementationVersion();
      return new String[] {"Baton " + (version == null ? "(not run from its jar)" : version)};
    }
  }

  /** Picocli's own help flags are named by variables, which are not expanded here. */
  static final class HelpFlags {
    @Option(
        names = {"-h", "--help"},
        usageHelp = true,
        scope = ScopeType.INHERIT,
        description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;
  }
}
