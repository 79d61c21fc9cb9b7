package io.batonkv.client;

import io.batonkv.client.internal.Call;
import org.jspecify.annotations.Nullable;

/** A call on its way from a caller's thread to the I/O thread, and its own node in that queue. */
abstract class Submission {
  final Call call = new Call(this::onDone);
  @Nullable Submission next;

  /** Runs once for each time that the call is submitted, normally on the I/O thread. */
  abstract void onDone(Call done);
}
