package io.batonkv.loadgen.check;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** The command line of another JVM with this one's classes. */
public final class JavaCommand {
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final String INHERITED = "--add-.*|--enable-native-access.*|-D.*";

  /** Six JVMs may share two cores, and keep starting: compiling well would only slow them. */
  private static final List<String> LEAN =
      List.of(
          "-XX:TieredStopAtLevel=1",
          "-XX:+UseSerialGC",
          "-XX:-UsePerfData",
          "-XX:MetaspaceSize=128m",
          "-Xms64m",
          "-Xmx512m",
          "-Xlog:disable",
          "-Xlog:all=warning:stderr");

  private JavaCommand() {}

  public static List<String> of(List<String> flags, String mainClass, List<String> arguments)
      throws IOException {
    String classPath = System.getProperty("java.class.path");
    List<String> command = new ArrayList<>(List.of(JAVA));
    command.addAll(LEAN);
    command.addAll(manifestFlags(classPath));
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> flag.matches(INHERITED))
        .forEach(command::add);
    command.addAll(flags);
    command.addAll(List.of("-cp", classPath, mainClass));
    command.addAll(arguments);
    return command;
  }

  /** With all of this JVM's flags and none of its own, for a process whose speed matters. */
  public static List<String> likeThisJvm(String mainClass) throws IOException {
    String classPath = System.getProperty("java.class.path");
    List<String> command = new ArrayList<>(List.of(JAVA));
    command.addAll(manifestFlags(classPath));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of("-cp", classPath, mainClass));
    return command;
  }

  /** A jar's manifest opens packages only under {@code -jar}, so a class path needs these flags. */
  private static List<String> manifestFlags(String classPath) throws IOException {
    List<String> flags = new ArrayList<>();
    if (!classPath.matches("[^:]*\\.jar")) {
      return flags;
    }
    try (JarFile jar = new JarFile(classPath)) {
      Manifest manifest = jar.getManifest();
      Attributes granted = manifest == null ? new Attributes() : manifest.getMainAttributes();
      for (String what : List.of("exports", "opens")) {
        String packages = granted.getValue("Add-" + what);
        for (String name : packages == null ? new String[0] : packages.split(" ", -1)) {
          flags.add("--add-" + what + "=" + name + "=ALL-UNNAMED");
        }
      }
    }
    flags.add("--enable-native-access=ALL-UNNAMED");
    return flags;
  }
}
