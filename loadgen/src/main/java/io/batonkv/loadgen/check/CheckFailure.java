package io.batonkv.loadgen.check;

/** Something that fails the check, and after which there is no point in going on. */
final class CheckFailure extends Exception {
  private static final long serialVersionUID = 1;

  CheckFailure(String message) {
    super(message);
  }
}
