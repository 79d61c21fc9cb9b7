package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.client.BatonClient;
import java.time.Duration;

/** Takes nodes and a fabric, and prints what it wrote and read back: the name of that fabric. */
public final class Example {
  public static void main(String[] args) {
    // In an emulated guest, a cold JVM can take longer than the default to connect.
    Duration timeout = Duration.ofMinutes(1);
    try (BatonClient client =
        BatonClient.builder().nodes(args[0]).fabric(args[1]).timeout(timeout).connect()) {
      byte[] key = "example".getBytes(UTF_8);
      client.put(key, client.fabric().getBytes(UTF_8));
      System.out.println(new String(client.get(key), UTF_8));
    }
  }
}
