package io.batonkv.loadgen.cli;

import io.batonkv.server.config.Commands;
import java.io.PrintWriter;
import java.io.Writer;

/** Runs {@code baton-loadgen} in the test's own JVM. */
final class InProcess {
  private InProcess() {}

  /** Returns the exit status. */
  static int loadgen(Writer out, Writer err, String... args) {
    return Commands.execute(
        Loadgen.parser(new Loadgen()).setOut(new PrintWriter(out)).setErr(new PrintWriter(err)),
        args);
  }
}
