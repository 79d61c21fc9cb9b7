package io.batonkv.loadgen.jmh;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.server.cli.ChildProcess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** The public GET. The node is another process, so all that is allocated here is the client's. */
public class ClientBenchmark extends ShortBenchmark {
  private static final int LOAD_BATCH = 1000;

  @Param({"tcp", "shm"})
  public String fabric;

  @Param("100000")
  public int keys;

  private final ByteBuffer key = ByteBuffer.allocate(Keys.BYTES);
  private final ByteBuffer value = ByteBuffer.allocate(VALUE_BYTES);
  private ChildProcess node;
  private BatonClient client;

  @Setup
  public void start() throws IOException, InterruptedException {
    ProcessBuilder command =
        new ProcessBuilder(
            System.getProperty("baton.launcher"),
            "server",
            "--in-memory",
            "--bind=127.0.0.1",
            "--port=0");
    node = new ChildProcess(command, Files.createTempDirectory("client"));
    try {
      node.awaitOutput("ready on");
      String address = node.out().replaceAll("(?s).*ready on (\\S+).*", "$1");
      client = BatonClient.builder().nodes(address).fabric(fabric).connect();
      load();
    } catch (RuntimeException e) {
      node.close();
      throw e;
    }
  }

  private void load() {
    for (int first = 0; first < keys; first += LOAD_BATCH) {
      List<byte[]> batch = new ArrayList<>();
      for (int next = first; next < Math.min(keys, first + LOAD_BATCH); next++) {
        batch.add(Keys.name(next).getBytes(US_ASCII));
      }
      client.multiPut(batch, Collections.nCopies(batch.size(), new byte[VALUE_BYTES]));
    }
  }

  @TearDown
  public void stop() throws IOException, InterruptedException {
    client.close();
    node.terminate().assertExits(0);
  }

  @Benchmark
  public void get() {
    Keys.write(random.nextInt(keys), key);
    if (client.get(key.array(), value.clear()) != VALUE_BYTES) {
      throw new IllegalStateException("a key is missing");
    }
  }
}
