package io.batonkv.loadgen;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.lang.ArchRule;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The arrows between modules and packages. It lives in the one module that sees them all. */
@Tag("untimed")
class ArchitectureTest {
  private static final JavaClasses SOURCE =
      new ClassFileImporter()
          .withImportOption(
              location -> !location.contains("/test-classes/") && !location.contains("-tests.jar"))
          .importPackages("io.batonkv");

  @ParameterizedTest
  @CsvSource({
    "protocol, io.batonkv.transport io.batonkv.client io.batonkv.server io.batonkv.loadgen",
    "transport, io.batonkv.protocol io.batonkv.client io.batonkv.server io.batonkv.loadgen",
    "client, io.batonkv.server io.batonkv.loadgen",
    "server, io.batonkv.loadgen"
  })
  void aModuleKnowsNothingOfThoseAfterIt(String module, String later) {
    noClasses()
        .that()
        .resideInAPackage("io.batonkv." + module + "..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(trees(later))
        .check(SOURCE);
  }

  @ParameterizedTest
  @CsvSource({
    "com.ibm.disni, io.batonkv.transport.rdma",
    "net.openhft, io.batonkv.server.table",
    "org.apache.ratis, io.batonkv.server.raft",
    "picocli, io.batonkv.server.config io.batonkv.server.cli io.batonkv.loadgen.cli",
    "org.agrona, io.batonkv.server io.batonkv.loadgen",
    "com.fasterxml.jackson, io.batonkv.server.config",
    "org.apache.commons, io.batonkv.server.config io.batonkv.loadgen.report",
    "site.ycsb, io.batonkv.loadgen.ycsb",
    "com.codahale, io.batonkv.client io.batonkv.server"
  })
  void aLibraryStaysInItsPlace(String library, String places) {
    confine(library, places).check(SOURCE);
    assertTrue(
        confine(library, "nowhere").evaluate(SOURCE).hasViolation(), library + " does no work");
  }

  @Test
  void aClientNeedsDropwizardOnlyForItsMetrics() {
    noClasses()
        .that()
        .resideInAPackage("io.batonkv.client..")
        .and()
        .haveNameNotMatching(".*BatonMetrics.*")
        .should()
        .dependOnClassesThat()
        .haveNameMatching("com\\.codahale\\..*|.*BatonMetrics.*")
        .check(SOURCE);
  }

  /** The commands set their own locale. A library runs in its application's. */
  @Test
  void theClientLibraryFormatsAlikeInEveryLocale() {
    noClasses()
        .that()
        .resideInAnyPackage(trees("io.batonkv.transport io.batonkv.client"))
        .should()
        .callMethod(String.class, "formatted", Object[].class)
        .orShould()
        .callMethod(String.class, "format", String.class, Object[].class)
        .check(SOURCE);
  }

  @ParameterizedTest
  @CsvSource({"server, io.batonkv.client.internal", "loadgen, io.batonkv.server.cli"})
  void aModuleKeepsOutOfAnothersInside(String module, String inside) {
    noClasses()
        .that()
        .resideInAPackage("io.batonkv." + module + "..")
        // The Redis port is a client of its own cluster, on the workers' loops.
        .and()
        .resideOutsideOfPackage("io.batonkv.server.resp")
        .should()
        .dependOnClassesThat()
        .resideInAPackage(inside)
        .check(SOURCE);
  }

  @Test
  void theFabricsCarryWhatTheProtocolNeeds() {
    assertEquals(Limits.MAX_RAILS, Link.MAX_RAILS);
    assertEquals(Limits.MAX_READ_BYTES, OneSided.MAX_BYTES);
  }

  @Test
  void noTwoClassesHaveOneName() {
    Set<String> names = new HashSet<>();
    for (JavaClass type : SOURCE) {
      if (type.isTopLevelClass() && !type.getSimpleName().equals("package-info")) {
        assertTrue(names.add(type.getSimpleName()), type.getName());
      }
    }
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.batonkv.(**)").should().beFreeOfCycles().check(SOURCE);
  }

  @Test
  void thePublicApiShowsNoInternalType() {
    List<Method> methods =
        SOURCE.stream()
            .filter(type -> type.getPackageName().equals("io.batonkv.client"))
            .map(type -> type.reflect())
            .filter(type -> Modifier.isPublic(type.getModifiers()))
            .flatMap(type -> Stream.of(type.getMethods()))
            .toList();
    assertFalse(methods.isEmpty());
    for (Method method : methods) {
      assertFalse(
          method.toGenericString().matches(".*io\\.batonkv\\.(?!client\\.[A-Z]).*"),
          method.toGenericString());
    }
  }

  private static ArchRule confine(String library, String places) {
    return noClasses()
        .that()
        .resideOutsideOfPackages(trees(places))
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(trees(library));
  }

  private static String[] trees(String packages) {
    return Stream.of(packages.split(" ", -1)).map(name -> name + "..").toArray(String[]::new);
  }
}
