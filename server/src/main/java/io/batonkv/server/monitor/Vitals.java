package io.batonkv.server.monitor;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Whether a node is sound and whether it serves, from before its start until after its stop. */
public final class Vitals {
  private final CompletableFuture<Throwable> failure;
  private volatile Supplier<Optional<String>> obstacle = () -> Optional.of("starting");

  /** The future completes if one of the node's threads dies. */
  public Vitals(CompletableFuture<Throwable> failure) {
    this.failure = failure;
  }

  /** The node is not ready, because it is doing this. */
  public void enter(String phase) {
    obstacle = () -> Optional.of(phase);
  }

  /** From now on the node is ready whenever it has a lease. */
  public void serveWhile(BooleanSupplier leased) {
    obstacle =
        () ->
            leased.getAsBoolean()
                ? Optional.empty()
                : Optional.of("no lease: most of the cluster's voters are down or out of reach");
  }

  public boolean isReady() {
    return whyNotReady().isEmpty();
  }

  Optional<String> whyNotHealthy() {
    return Optional.ofNullable(failure.getNow(null)).map(cause -> "failed: " + cause);
  }

  Optional<String> whyNotReady() {
    return whyNotHealthy().or(obstacle);
  }
}
