package io.batonkv.transport.link;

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

class AsyncStepsTest {
  private final Error planted = new OutOfMemoryError("planted");

  @Test
  void anErrorInAStepFailsTheOutcome() {
    CompletableFuture<String> outcome = new CompletableFuture<>();

    AsyncSteps.then(completedFuture(""), outcome, this::fail);

    assertSame(
        planted, assertThrows(CompletionException.class, () -> outcome.getNow("")).getCause());
  }

  @Test
  void whatALastActionThrowsIsLogged() {
    PrintStream stderr = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      AsyncSteps.whenDone(completedFuture(""), this::fail, failure -> {});
    } finally {
      System.setErr(stderr);
    }

    assertTrue(log.toString(UTF_8).contains(planted.toString()), log.toString(UTF_8));
  }

  private void fail(String unused) {
    throw planted;
  }
}
