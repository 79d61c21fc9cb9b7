package io.batonkv.transport.fabric;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

class StepsTest {
  private final Error planted = new OutOfMemoryError("planted");

  @Test
  void anErrorInAStepFailsTheOutcome() {
    CompletableFuture<String> outcome = new CompletableFuture<>();

    Steps.then(completedFuture(""), outcome, this::fail);

    assertSame(
        planted, assertThrows(CompletionException.class, () -> outcome.getNow("")).getCause());
  }

  @Test
  void whatALastActionThrowsIsLogged() {
    PrintStream stderr = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      Steps.whenDone(completedFuture(""), this::fail, failure -> {});
    } finally {
      System.setErr(stderr);
    }

    assertTrue(log.toString(UTF_8).contains(planted.toString()), log.toString(UTF_8));
  }

  private void fail(String unused) {
    throw planted;
  }
}
