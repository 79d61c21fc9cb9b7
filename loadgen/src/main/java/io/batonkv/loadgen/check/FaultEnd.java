package io.batonkv.loadgen.check;

import java.io.IOException;

/** What ends a fault. */
interface FaultEnd {
  FaultEnd NONE = () -> {};

  void run() throws CheckFailure, IOException, InterruptedException;
}
