package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Keys and values on the command line are UTF-8. In the C locale, which containers and cron have,
 * the JVM decodes every other byte than ASCII to one replacement character, and different keys
 * would become the same key.
 */
final class Arguments {
  private static final char UNDECODED = '\uFFFD';

  private Arguments() {}

  /** The arguments, read again from the kernel if the JVM could not decode them. */
  static String[] restored(String[] args) {
    if (Arrays.stream(args).allMatch(arg -> arg.indexOf(UNDECODED) < 0)) {
      return args;
    }
    try {
      // Each argument ends with a NUL, and the JVM's own come first.
      String[] all =
          new String(Files.readAllBytes(Path.of("/proc/self/cmdline")), UTF_8).split("\0", -1);
      int end = all.length - 1;
      return end > args.length ? Arrays.copyOfRange(all, end - args.length, end) : args;
    } catch (IOException notLinux) {
      return args;
    }
  }

  static byte[] bytes(String name, String argument) {
    if (argument.indexOf(UNDECODED) >= 0) {
      throw new UsageException(
          name
              + " is not UTF-8 text: pass binary values on stdin, and write a binary key as scan prints it");
    }
    return argument.getBytes(UTF_8);
  }
}
