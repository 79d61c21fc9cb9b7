package io.batonkv.loadgen.check;

import java.util.concurrent.CompletableFuture;

/** A client whose calls on single keys are timed, and turned into operations of a history. */
interface KeyCaller {
  String name();

  /** The future never fails: an error is an answer too. */
  CompletableFuture<HistoryOperation> call(CheckKey key, ObservedRequest request);
}
