package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A JVM decides at its start whether it has IPv6, so this runs in one of its own. */
class WithoutIpv6Test {
  @Test
  void anIpv6AddressIsRefusedWithTheReason(@TempDir Path directory) throws Exception {
    Path log = directory.resolve("child.log");
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.net.preferIPv4Stack=true",
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertTrue(child.waitFor(2 * Rig.PATIENCE.toSeconds(), SECONDS), "the child did not end");
    } finally {
      child.destroyForcibly();
    }
    String output = Files.readString(log);
    assertTrue(output.contains("cannot connect to [0:0:0:0:0:0:0:1]:7400: IPv6 is off"), output);
    assertTrue(output.contains("cannot listen on [0:0:0:0:0:0:0:1]:7400: IPv6 is off"), output);
  }

  static final class Child {
    private Child() {}

    public static void main(String[] args) throws Exception {
      InetSocketAddress address = new InetSocketAddress(InetAddress.getAllByName("::1")[0], 7400);
      DialSettings settings = new DialSettings("tcp", Credentials.NONE, Duration.ofSeconds(30), 1);
      try (LoopThread thread = new LoopThread("test");
          Dialer dialer = new Dialer(thread, settings)) {
        Rig.await(AsyncSteps.on(thread, dialer.to(List.of(address))::connect));
      } catch (ExecutionException e) {
        System.out.println(e.getCause().getMessage());
      }
      try {
        new Acceptor(address).close();
      } catch (IOException e) {
        System.out.println(e.getMessage());
      }
    }
  }
}
