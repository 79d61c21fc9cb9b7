package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.load.VerifiableValues;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The command as users meet it, in child processes. */
@Timeout(120)
class LoadgenCommandTest {
  @TempDir Path directory;

  @Test
  void theDemoRunsExplainsItselfAndLeavesNothingBehind() throws Exception {
    try (ChildProcess demo = loadgen("demo")) {
      String out = demo.assertExits(0).out();
      assertTrue(out.contains("verify      0 failures\n"), out);
      assertTrue(out.contains("The fabric was "), out);
      assertTrue(demo.err().contains(" links to 3 nodes\n"), demo.err());
      assertTrue(out.contains("modelled (") && out.contains("sent 100.0%"), out);
      assertTrue(out.matches("(?s).*1,000 +off +1,\\d{3},.*1,000 +auto +[5-9],\\d{3},.*"), out);
      // A lease ends if this machine stalls for a second, which is no fault of the demo.
      assertFalse(demo.err().replaceAll(".*lost its lease.*", "").contains("WARN"), demo.err());
    }
    assertNoTemporaryFiles();
  }

  @Test
  void aSignalRemovesTheRunsOwnNodeQuietly() throws Exception {
    try (ChildProcess run = loadgen("run --keys 100 --clients 3 --warmup 0 --duration 1h")) {
      run.awaitOutput("measuring");
      run.terminate().assertExits(143);
      assertEquals("", run.out());
      assertTrue(run.err().lines().reduce("", (a, b) -> b).contains("measuring"), run.err());
    }
    assertNoTemporaryFiles();
  }

  @Test
  void aMissingKeyFailsAVerifiedRun() throws Exception {
    NodeSettings settings = NodeSettings.builder().port(0).fabrics(List.of("tcp")).build();
    try (Node node = Node.start(settings);
        BatonClient other = BatonClient.connect("127.0.0.1:" + node.port())) {
      // --skip-load looks only for the last key, so the first can be missing from the start.
      ByteBuffer value = ByteBuffer.allocate(64);
      VerifiableValues.write(1, 0, value, value.capacity());
      other.put(Keys.name(1).getBytes(StandardCharsets.US_ASCII), value.array());
      // However short the time, every link starts its full depth of reads, and all are verified.
      try (ChildProcess run =
          loadgen(
              "run --workload c --keys 2 --skip-load --clients 5 --threads 2 --warmup 0"
                  + " --duration 100ms --verify --json out.json --nodes 127.0.0.1:"
                  + node.port())) {
        assertTrue(run.assertExits(1).out().contains("baton~0000000000 is missing"), run.out());
      }
      String json = Files.readString(directory.resolve("out.json"));
      assertTrue(json.matches("(?s).*\"errors\": 0,.*\"verifyFailures\": [1-9].*"), json);
    }
  }

  @Test
  void anUnreachableNodeIsNamed() throws Exception {
    try (Socket notListening = new Socket()) {
      notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      String nobody = "127.0.0.1:" + notListening.getLocalPort();
      try (ChildProcess run = loadgen("run --clients 100 --nodes " + nobody)) {
        run.assertExits(3);
        String last = run.err().lines().reduce("", (a, b) -> b);
        assertTrue(last.startsWith("baton-loadgen: cannot connect to " + nobody), run.err());
      }
    }
  }

  private ChildProcess loadgen(String args) throws IOException {
    return new ChildProcess(Loadgen.class, directory, Map.of(), args.split(" ", -1));
  }

  private void assertNoTemporaryFiles() throws IOException {
    try (Stream<Path> left = Files.list(directory.resolve("tmp"))) {
      // Loading Chronicle makes an empty directory of this name, which all its users share.
      assertEquals(List.of(), left.filter(file -> !file.endsWith("target")).toList());
    }
  }
}
