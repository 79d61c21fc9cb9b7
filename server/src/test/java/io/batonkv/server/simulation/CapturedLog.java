package io.batonkv.server.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

/** Keeps what is logged out of the build's output until it is closed, for a test to read. */
public final class CapturedLog implements AutoCloseable {
  private final PrintStream original = System.err;
  private final ByteArrayOutputStream lines = new ByteArrayOutputStream();

  public CapturedLog() {
    System.setErr(new PrintStream(lines, true, UTF_8));
  }

  /** What was logged since the last call. */
  public String take() {
    String text = lines.toString(UTF_8);
    lines.reset();
    return text;
  }

  @Override
  public void close() {
    System.setErr(original);
  }
}
