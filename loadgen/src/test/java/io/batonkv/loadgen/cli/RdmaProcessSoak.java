package io.batonkv.loadgen.cli;

/** The same with a thousand links, which take minutes to make in the guest. */
final class RdmaProcessSoak extends RdmaProcessTest {
  @Override
  int links() {
    return 1000;
  }

  @Override
  int keys() {
    return 10_000;
  }
}
