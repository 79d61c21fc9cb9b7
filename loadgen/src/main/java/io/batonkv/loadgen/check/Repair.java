package io.batonkv.loadgen.check;

import java.io.IOException;

/** What ends a fault. */
interface Repair {
  Repair NONE = () -> {};

  void run() throws Finding, IOException, InterruptedException;
}
