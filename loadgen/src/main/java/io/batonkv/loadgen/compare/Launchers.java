package io.batonkv.loadgen.compare;

import io.batonkv.loadgen.check.JavaCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The commands that start {@code baton} and {@code baton-loadgen} of one build. */
record Launchers(List<String> baton, List<String> loadgen) {
  /** The build that is running, with the JVM flags that its launcher gave it. */
  static Launchers own() throws IOException {
    return new Launchers(
        JavaCommand.likeThisJvm("io.batonkv.server.cli.Baton"),
        JavaCommand.likeThisJvm("io.batonkv.loadgen.cli.Loadgen"));
  }

  /** The directory is a checkout's scripts/, or an archive's bin/. */
  static Launchers in(Path directory) {
    return new Launchers(
        List.of(directory.resolve("baton").toString()),
        List.of(directory.resolve("baton-loadgen").toString()));
  }
}
