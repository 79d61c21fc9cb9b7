package io.batonkv.server.ops;

import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks that this JVM lets DiSNI, Chronicle Map and Agrona reach what they need. */
final class JvmCheck {
  private static final List<String> EXPORTS =
      List.of("java.base/sun.nio.ch", "java.base/jdk.internal.ref", "java.base/jdk.internal.misc");
  private static final List<String> OPENS =
      List.of(
          "java.base/java.lang",
          "java.base/java.lang.reflect",
          "java.base/sun.nio.ch",
          "jdk.compiler/com.sun.tools.javac.file");

  private JvmCheck() {}

  static DoctorFinding check() {
    String java = Runtime.version() + " in " + System.getProperty("java.home");
    if (ModuleLayer.boot().findModule("jdk.compiler").isEmpty()) {
      return DoctorFinding.failure(
          java + " has no compiler, which Chronicle Map needs",
          "install a whole JDK, 17 or later, and set JAVA_HOME to it");
    }
    Module own = JvmCheck.class.getModule();
    String missing =
        Stream.concat(
                missing("--add-exports", EXPORTS, (module, name) -> module.isExported(name, own)),
                missing("--add-opens", OPENS, (module, name) -> module.isOpen(name, own)))
            .collect(Collectors.joining(" "));
    return missing.isEmpty()
        ? DoctorFinding.ok(java + ", with the flags that a node needs")
        : DoctorFinding.failure(
            java + " lacks flags that a node needs",
            "start it with the baton script or java -jar, or add " + missing);
  }

  private static Stream<String> missing(
      String flag, List<String> packages, BiPredicate<Module, String> granted) {
    return packages.stream()
        .filter(
            each -> {
              String[] parts = each.split("/", 2);
              return !granted.test(ModuleLayer.boot().findModule(parts[0]).orElseThrow(), parts[1]);
            })
        .map(each -> flag + " " + each + "=ALL-UNNAMED");
  }
}
