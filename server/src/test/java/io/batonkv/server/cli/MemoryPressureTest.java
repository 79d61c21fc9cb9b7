package io.batonkv.server.cli;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.link.Rig;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryPressureTest {
  @Test
  void moreLargeValuesThanTheHeapHoldsWaitTheirTurnAndCostNoLink(@TempDir Path directory)
      throws Exception {
    byte[] key = {'k'};
    byte[] value = Rig.randomBytes(16 << 20, 1);
    try (ChildProcess node =
        new ChildProcess(
            Baton.class,
            directory,
            Map.of("JAVA_TOOL_OPTIONS", "-Xmx112m"),
            "server",
            "--in-memory",
            "--port",
            "0",
            "--workers",
            "2",
            "--fabrics",
            "tcp")) {
      node.awaitOutput("ready");
      BatonClient.Builder builder =
          BatonClient.builder()
              .nodes(node.out().replaceAll("(?s).* on (\\S+) .*", "$1"))
              .timeout(Rig.PATIENCE);
      List<BatonClient> clients = Stream.generate(builder::connect).limit(12).toList();
      try {
        for (CompletableFuture<?> written :
            clients.stream().map(client -> client.async().put(key, value)).toList()) {
          Rig.await(written);
        }
        for (CompletableFuture<Boolean> read :
            clients.stream()
                .map(
                    client ->
                        client.async().get(key).thenApply(found -> Arrays.equals(value, found)))
                .toList()) {
          assertTrue(Rig.await(read));
        }
      } finally {
        clients.forEach(BatonClient::close);
      }
      assertFalse(node.err().contains("closed the link"), node.err());
      node.terminate().assertExits(0);
    }
  }
}
