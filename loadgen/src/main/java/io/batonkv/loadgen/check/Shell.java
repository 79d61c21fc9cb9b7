package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs short shell lines, in the network namespace of the calling thread. */
public final class Shell {
  private Shell() {}

  /** The paths are $1, $2 and so on. Fails with the output's first line, unless the status is 0. */
  public static void run(String line, Path... paths) throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(List.of("sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + line, "sh"));
    for (Path path : paths) {
      command.add(path.toString());
    }
    Process shell = new ProcessBuilder(command).redirectErrorStream(true).start();
    shell.getOutputStream().close();
    String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
    if (shell.waitFor() != 0) {
      throw new IOException(output.lines().findFirst().orElse("'" + line + "' failed"));
    }
  }

  static boolean succeeds(String line) throws InterruptedException {
    try {
      run(line);
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
