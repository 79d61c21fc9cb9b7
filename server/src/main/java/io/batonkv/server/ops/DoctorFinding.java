package io.batonkv.server.ops;

/**
 * What one check saw.
 *
 * @param fix empty unless it failed
 */
public record DoctorFinding(Verdict verdict, String text, String fix) {
  /** Only a failure changes the exit status. */
  public enum Verdict {
    OK,
    NOTE,
    FAIL
  }

  static DoctorFinding ok(String text) {
    return new DoctorFinding(Verdict.OK, text, "");
  }

  static DoctorFinding note(String text) {
    return new DoctorFinding(Verdict.NOTE, text, "");
  }

  static DoctorFinding failure(String text, String fix) {
    return new DoctorFinding(Verdict.FAIL, text, fix);
  }

  boolean failed() {
    return verdict == Verdict.FAIL;
  }
}
