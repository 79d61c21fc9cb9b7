package io.batonkv.loadgen.check;

import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A second JVM, in network and mount namespaces that end with their last process. Nothing that is
 * done to the network or the mounts in there can reach the machine's, or outlast the check.
 */
public final class Sandbox {
  /** Names the network and mount namespaces that the JVM inside must not be in. */
  private static final String OUTSIDE = "baton.check.outside";

  /** As root, and else as the root of a new user namespace. */
  private static final List<String> WAYS = List.of("unshare -n -m", "unshare -r -n -m");

  private static final String TRIAL =
      " sh -ec 'ip link add name here type veth peer name there;"
          + " ip rule add from 10.0.0.1 blackhole; echo 1 >/proc/sys/net/ipv4/ip_forward'";

  private final String unshare;

  private Sandbox(String unshare) {
    this.unshare = unshare;
  }

  /** Fails, with the reason, if this machine or this user cannot have one. */
  public static Sandbox find() throws IOException, InterruptedException {
    String refusal = "";
    for (String way : WAYS) {
      try {
        Shell.run(way + TRIAL);
        return new Sandbox(way);
      } catch (IOException e) {
        refusal = e.getMessage();
      }
    }
    throw new IOException("they need unshare, ip, and root or user namespaces (" + refusal + ")");
  }

  public static boolean isInside() throws IOException {
    String outside = System.getProperty(OUTSIDE, "");
    return outside.matches("net:\\[\\d+],mnt:\\[\\d+]")
        && !outside.contains(namespace("net"))
        && !outside.contains(namespace("mnt"));
  }

  /** Runs the class inside, with this process's stdout and stderr, and returns its exit status. */
  public int run(Class<?> main, List<String> arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(unshare.split(" ", -1)));
    String outside = "-D" + OUTSIDE + "=" + namespace("net") + "," + namespace("mnt");
    command.addAll(JavaCommand.of(List.of(outside), main.getName(), arguments));
    Process inside = new ProcessBuilder(command).inheritIO().redirectInput(Redirect.PIPE).start();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(inside), "baton-sandbox"));
    return inside.waitFor();
  }

  /** Called inside. Stdin ends when the JVM outside does, even by kill -9; this one then exits. */
  public static void exitWithTheOutside(int status) {
    Runnable watch =
        () -> {
          try {
            System.in.transferTo(OutputStream.nullOutputStream());
          } catch (IOException e) {
            // A broken pipe says the same as its end.
          }
          System.exit(status);
        };
    Threads.daemon("baton-sandbox", watch).start();
  }

  private static void stop(Process inside) {
    inside.destroy();
    inside.onExit().join();
  }

  private static String namespace(String kind) throws IOException {
    return Files.readSymbolicLink(Path.of("/proc/self/ns", kind)).toString();
  }
}
