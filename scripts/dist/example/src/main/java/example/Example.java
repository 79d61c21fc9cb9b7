package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.client.BatonClient;

/** Takes nodes and a fabric, and prints what it wrote and read back: the name of that fabric. */
public final class Example {
  public static void main(String[] args) {
    try (BatonClient client = BatonClient.builder().nodes(args[0]).fabric(args[1]).connect()) {
      byte[] key = "example".getBytes(UTF_8);
      client.put(key, client.fabric().getBytes(UTF_8));
      System.out.println(new String(client.get(key), UTF_8));
    }
  }
}
