package io.batonkv.server.raft;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a group, and fails it if a register reported a failure that it did not take. */
@Timeout(180)
abstract class GroupFixture {
  Group group;

  @BeforeEach
  void createGroup(@TempDir Path directory) {
    group = new Group(directory);
  }

  @AfterEach
  void closeGroup() throws IOException {
    group.close();
    assertEquals(List.of(), group.failures);
  }

  static Throwable failureOf(CompletableFuture<?> future) {
    return assertThrows(CompletionException.class, future::join).getCause();
  }

  List<Path> filesOf(long node) throws IOException {
    try (Stream<Path> tree = Files.walk(group.settings(node).directory())) {
      return tree.filter(Files::isRegularFile).toList();
    }
  }

  Path fileOf(long node, String prefix) throws IOException {
    return filesOf(node).stream()
        .filter(file -> file.getFileName().toString().startsWith(prefix))
        .findAny()
        .orElseThrow();
  }
}
