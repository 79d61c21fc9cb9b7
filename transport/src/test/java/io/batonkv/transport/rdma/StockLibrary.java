package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Stands in for DiSNI's own {@code libdisni.so}, which is in no package registry. */
public final class StockLibrary {
  private StockLibrary() {}

  /** Writes Baton's library with every method renamed that DiSNI's does not have. */
  public static void writeTo(Path directory) throws IOException {
    String resource = "linux-" + System.getProperty("os.arch") + "/libdisni.so";
    try (InputStream in = NativeLibrary.class.getResourceAsStream(resource)) {
      assumeTrue(in != null, "built without a C compiler");
      String library = new String(in.readAllBytes(), ISO_8859_1);
      Files.writeString(
          directory.resolve("libdisni.so"),
          library.replace("Java_io_batonkv", "Java_io_missing"),
          ISO_8859_1);
    }
  }
}
