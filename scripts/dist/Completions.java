import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import picocli.AutoComplete;
import picocli.CommandLine;

/**
 * Writes bash completion for both commands into the directory that is its argument. It takes the
 * parsers that they run with, since many flags are added in code and have no annotation.
 */
final class Completions {
  public static void main(String[] args) throws Exception {
    Method baton = Class.forName("io.batonkv.server.cli.Baton").getDeclaredMethod("parser", Map.class);
    write(Path.of(args[0]), baton, Map.of());
    Class<?> loadgen = Class.forName("io.batonkv.loadgen.cli.Loadgen");
    write(Path.of(args[0]), loadgen.getDeclaredMethod("parser", Object.class), loadgen);
  }

  private static void write(Path directory, Method makeParser, Object argument) throws Exception {
    makeParser.setAccessible(true);
    CommandLine parser = (CommandLine) makeParser.invoke(null, argument);
    String name = parser.getCommandName();
    Files.writeString(directory.resolve(name), AutoComplete.bash(name, parser));
  }
}
