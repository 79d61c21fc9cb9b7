package io.batonkv.loadgen.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Secret;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

/** Holds the README and the pages under docs/ to the product. */
@Timeout(60)
class ManualTest {
  private static final Path ROOT = Path.of("..");
  private static final Path REFERENCE = ROOT.resolve("docs/reference.md");
  private static final String SECRET = "a secret of the manual's own";
  private static final Pattern JAVA = Pattern.compile("(?ms)^```java\n(.*?)^```");
  private static final Pattern COMMAND =
      Pattern.compile("(?m)^    (?:\\S*/)?(baton(?:-loadgen)?) ([^#|&>;\n]*)");
  private static final Pattern LINK = Pattern.compile("]\\((?!http)([^)#]*)(?:#([^)]*))?\\)");

  /** What a sample may take for granted. */
  private static final String CLASS =
      """
      import com.codahale.metrics.*;
      import io.batonkv.client.*;
      import java.nio.file.*;
      import java.time.*;
      import java.util.*;
      public class Sample {
        static byte[] key = {1};
        static byte[] value = {2};
        static MetricRegistry registry = new MetricRegistry();
        public static void run() throws Exception {
      %s
        }
      }
      """;

  private final Map<String, CommandLine> programs =
      new TreeMap<>(
          Map.of("baton", Baton.parser(Map.of()), "baton-loadgen", Loadgen.parser(new Loadgen())));

  @TempDir Path directory;

  @Test
  void everyJavaSampleCompilesAndRuns() throws Exception {
    List<String> samples = new ArrayList<>();
    for (Path page : pages()) {
      // RecipesTest runs those.
      samples.addAll(page.endsWith("recipes.md") ? List.of() : javaSamplesOf(page));
    }
    assertTrue(samples.size() >= 2);
    for (String sample : samples) {
      run(sample);
    }
    assertThrows(AssertionError.class, () -> run("BatonClient.dial();"));
    assertThrows(InvocationTargetException.class, () -> run("BatonClient.connect(\"\");"));
  }

  @Test
  void everyCommandThatIsShownHasOnlyFlagsThatExist() throws IOException {
    int commands = 0;
    for (Path page : pages()) {
      for (MatchResult found :
          COMMAND.matcher(Files.readString(page).replace("\\\n", " ")).results().toList()) {
        assertEquals(
            List.of(), unknownFlags(found.group(1), found.group(2)), page + ":" + found.group());
        commands++;
      }
    }
    assertTrue(commands > 20);
    assertEquals(List.of("--prot"), unknownFlags("baton", "server --data-dir d --prot 1"));
  }

  @Test
  void everyLinkLeadsSomewhere() throws IOException {
    List<String> broken = new ArrayList<>();
    for (Path page : pages()) {
      for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        if (!Files.exists(target)
            || (link.group(2) != null && !anchors(target).contains(link.group(2)))) {
          broken.add(page + link.group());
        }
      }
    }
    assertEquals(List.of(), broken);
  }

  /** {@code -Dbaton.rewrite=true} brings it up to date. */
  @Test
  void theReferenceIsTheCommandsOwnHelp() throws IOException {
    StringBuilder page =
        new StringBuilder(
            "# Commands\n\nWhat `--help` prints for each. `baton server` and `baton doctor` take the [settings](settings.md).\n");
    programs.values().forEach(program -> describe(program, page));
    if (Boolean.getBoolean("baton.rewrite")) {
      Files.writeString(REFERENCE, page);
    }
    assertEquals(
        page.toString(), Files.readString(REFERENCE), "run this test with -Dbaton.rewrite=true");
  }

  static List<String> javaSamplesOf(Path page) throws IOException {
    return JAVA.matcher(Files.readString(page)).results().map(found -> found.group(1)).toList();
  }

  private static void describe(CommandLine command, StringBuilder page) {
    if (command.getCommandSpec().findOption("--config") == null) {
      String help = command.getUsageMessage(CommandLine.Help.Ansi.OFF);
      // Every command repeats its program's.
      help =
          command.getParent() == null ? help : help.replaceFirst("(?s)\nExit status: 0 done.*", "");
      page.append(
          "\n## " + command.getCommandSpec().qualifiedName() + "\n\n```\n" + help + "```\n");
    }
    command.getSubcommands().values().stream().distinct().forEach(each -> describe(each, page));
  }

  private List<String> unknownFlags(String program, String arguments) {
    CommandLine command = programs.get(program);
    List<String> unknown = new ArrayList<>();
    for (String word : arguments.replaceAll("'[^']*'", "").split("[\\s\\[\\]]+", -1)) {
      command = command.getSubcommands().getOrDefault(word, command);
      if (word.startsWith("--") && command.getCommandSpec().findOption(word) == null) {
        unknown.add(word);
      }
    }
    return unknown;
  }

  /** Against a node of its own, whatever addresses the sample has. */
  private void run(String sample) throws Exception {
    Path classes = Files.createTempDirectory(directory, "sample");
    Path secretFile = Files.writeString(classes.resolve("secret"), SECRET);
    byte[] secret = sample.contains(".secret(") ? SECRET.getBytes(UTF_8) : null;
    NodeSettings.Builder settings =
        NodeSettings.builder().port(0).regionSize(1 << 20).maxData(1 << 20);
    try (Node node =
        Node.start(settings.secret(secret == null ? Secret.NONE : Secret.of(secret)).build())) {
      String address = "127.0.0.1:" + node.port();
      BatonClient.Builder builder = BatonClient.builder().nodes(address);
      try (BatonClient client = (secret == null ? builder : builder.secret(secret)).connect()) {
        client.put(new byte[] {1}, new byte[0]);
      }
      String body =
          sample
              .replaceAll("(connect|nodes)\\(\"[^\"]+\"", "$1(\"" + address + "\"")
              .replace("\"secret\"", "\"" + secretFile + "\"");
      Path source = Files.writeString(classes.resolve("Sample.java"), CLASS.formatted(body));
      ByteArrayOutputStream errors = new ByteArrayOutputStream();
      int status =
          ToolProvider.getSystemJavaCompiler()
              .run(null, null, errors, "-proc:none", source.toString());
      assertEquals(0, status, () -> errors.toString(UTF_8));
      try (URLClassLoader loader = new URLClassLoader(new URL[] {classes.toUri().toURL()})) {
        loader.loadClass("Sample").getMethod("run").invoke(null);
      }
    }
  }

  private static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(
              Stream.of(ROOT.resolve("README.md"), ROOT.resolve("CHANGELOG.md")), docs.sorted())
          .filter(page -> page.toString().endsWith(".md"))
          .toList();
    }
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line -> line.replaceAll("^#+ |[^\\w -]", "").replace(' ', '-').toLowerCase(Locale.ROOT))
        .toList();
  }
}
