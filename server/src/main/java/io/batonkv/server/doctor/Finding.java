package io.batonkv.server.doctor;

/**
 * What one check saw.
 *
 * @param fix empty unless it failed
 */
public record Finding(Verdict verdict, String text, String fix) {
  /** Only a failure changes the exit status. */
  public enum Verdict {
    OK,
    NOTE,
    FAIL
  }

  static Finding ok(String text) {
    return new Finding(Verdict.OK, text, "");
  }

  static Finding note(String text) {
    return new Finding(Verdict.NOTE, text, "");
  }

  static Finding failure(String text, String fix) {
    return new Finding(Verdict.FAIL, text, fix);
  }

  boolean failed() {
    return verdict == Verdict.FAIL;
  }
}
