package io.batonkv.server.crash;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A real filesystem that is easily filled. It is mounted in a private namespace, which a process
 * keeps alive until its stdin closes, so nothing stays mounted however this JVM ends.
 */
final class SmallDisk implements AutoCloseable {
  static final int BYTES = 32 << 20;

  private static final String MOUNT = "mount -t tmpfs -o size=" + BYTES + " tmpfs \"$0\"";

  private final Path scratch;
  private final Path mountPoint;
  private final boolean root;
  private final Process keeper;

  /** Skips the test where nothing can be mounted, except in CI. */
  SmallDisk(Path scratch) throws IOException {
    this.scratch = scratch;
    mountPoint = Files.createDirectory(scratch.resolve("disk")).toRealPath();
    root = Files.getAttribute(mountPoint, "unix:uid").equals(0);
    // Through the shell, a missing unshare is one more line of output.
    String script = "exec unshare " + (root ? "-m" : "-rm") + " sh -c \"$1\" \"$0\"";
    keeper =
        new ProcessBuilder(
                "sh", "-c", script, mountPoint.toString(), MOUNT + " && echo mounted && exec cat")
            .redirectErrorStream(true)
            .start();
    String said = keeper.inputReader(UTF_8).readLine();
    if (!"mounted".equals(said)) {
      close();
      String reason = "cannot mount a tmpfs in a private namespace: " + said;
      assertNotEquals("true", System.getenv("CI"), reason);
      abort(reason);
    }
  }

  /** A node, not yet started, whose data directory is on this disk. */
  KillableNode node() throws IOException {
    List<String> enter = new ArrayList<>(List.of("nsenter", "-m", "-w", "-t", "" + keeper.pid()));
    if (!root) {
      enter.addAll(List.of("-U", "--preserve-credentials"));
    }
    return new KillableNode(scratch, "tcp", mountPoint.resolve("data"), enter);
  }

  /** Takes every byte that is free. */
  void fill() throws IOException {
    // The write that does not fit is cut short, and only the one after it fails.
    try (OutputStream out = Files.newOutputStream(filler(), CREATE, APPEND)) {
      assertThrows(IOException.class, () -> out.write(new byte[BYTES + 1]));
    }
  }

  void removeFiller() throws IOException {
    Files.delete(filler());
  }

  @Override
  public void close() throws IOException {
    keeper.getOutputStream().close();
    keeper.onExit().join();
  }

  /** The keeper's root shows its mounts to a process outside the namespace. */
  Path path() {
    return Path.of("/proc/" + keeper.pid() + "/root" + mountPoint);
  }

  private Path filler() {
    return path().resolve("filler");
  }
}
