package io.batonkv.server.cluster;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Whether a node is sound and whether it serves, from before its start until after its stop. */
public final class Readiness {
  private final CompletableFuture<Throwable> failure;
  private volatile @Nullable String phase = "starting";
  private volatile Supplier<Optional<String>> obstacle = () -> Optional.of("starting");

  private volatile Supplier<Optional<String>> stall = Optional::empty;

  /** The future completes if one of the node's threads dies. */
  public Readiness(CompletableFuture<Throwable> failure) {
    this.failure = failure;
  }

  /** The node is not ready, because it is doing this. */
  public void enter(String phase) {
    this.phase = phase;
    obstacle = () -> Optional.of(phase);
  }

  /** Says what holds up the present phase, if the node is in one. */
  public void explain(String detail) {
    String now = phase;
    if (now != null) {
      obstacle = () -> Optional.of(now + ": " + detail);
    }
  }

  /** From now on the node is ready whenever nothing stands in its way. */
  public void serveUnless(Supplier<Optional<String>> obstacle) {
    phase = null;
    this.obstacle = obstacle;
  }

  /** From now on the node is not healthy while this names a part that is stalled. */
  public void watchFor(Supplier<Optional<String>> stall) {
    this.stall = stall;
  }

  /** What the node is doing instead of serving. */
  public String phase() {
    return obstacle.get().orElse("starting");
  }

  public boolean isReady() {
    return whyNotReady().isEmpty();
  }

  public Optional<String> whyNotHealthy() {
    return Optional.ofNullable(failure.getNow(null))
        .map(cause -> "failed: " + cause)
        .or(() -> stall.get().map(part -> "stalled: " + part));
  }

  public Optional<String> whyNotReady() {
    return whyNotHealthy().or(obstacle);
  }
}
