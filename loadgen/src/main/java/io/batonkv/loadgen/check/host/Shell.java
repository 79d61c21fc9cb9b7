package io.batonkv.loadgen.check.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;

/** Runs short shell lines, in the network namespace of the calling thread. */
public final class Shell {
  private Shell() {}

  /** Fails with the first line of the output, unless the status is 0. */
  public static void run(String line) throws IOException, InterruptedException {
    Process shell =
        new ProcessBuilder("sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + line)
            .redirectErrorStream(true)
            .start();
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
