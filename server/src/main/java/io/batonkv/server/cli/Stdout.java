package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Where results go. {@link System#out} would hide a full disk, and write on after a closed pipe.
 */
final class Stdout {
  private static final Path LINK = Path.of("/proc/self/fd/1");

  private final OutputStream out =
      new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);

  /** {@link System#console} cannot tell: it is also null when only stdin is redirected. */
  static boolean isTerminal() {
    String target = target();
    return target.startsWith("/dev/pts/") || target.startsWith("/dev/tty");
  }

  /** A write to a pipe fails only when its reader has had enough, as {@code head} does. */
  static boolean isPipe() {
    return target().startsWith("pipe:");
  }

  private static String target() {
    try {
      return Files.readSymbolicLink(LINK).toString();
    } catch (IOException notLinux) {
      return "";
    }
  }

  void write(byte[] bytes) throws IOException {
    out.write(bytes);
  }

  void line(String line) throws IOException {
    write((line + "\n").getBytes(UTF_8));
  }

  OutputStream stream() {
    return out;
  }

  void flush() throws IOException {
    out.flush();
  }

  /** Flushes, and if stdout is a file, waits until its disk has all. */
  void sync() throws IOException {
    flush();
    if (Files.isRegularFile(LINK)) {
      FileDescriptor.out.sync();
    }
  }
}
