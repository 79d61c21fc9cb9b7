package io.batonkv.server.crash;

import static io.batonkv.server.crash.ExpectedValue.NO_VERSION;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class RegisterTest {
  private static final byte[] OLD = {1};
  private static final byte[] NEW = {2};

  private final ExpectedValue register = new ExpectedValue("k");

  @BeforeEach
  void writeTheOldValue() {
    write(OLD, 10);
  }

  @Test
  void anAcknowledgedWriteMustBeReadIntactAndWithItsVersion() {
    write(NEW, 11);

    read(NEW, 11);
    assertFault("lost write", () -> read(OLD, 10));
    assertFault("lost write", () -> read(null, NO_VERSION));
    assertFault("wrong value", () -> read(OLD, 11));
    assertFault("wrong version", () -> read(NEW, 12));
  }

  @Test
  void equalValuesAreToldApartByVersion() {
    write(OLD, 11);

    assertFault("lost write", () -> read(OLD, 10));
  }

  @Test
  void aDeletedKeyStaysDeletedAndItsVersionsStillGrow() {
    write(null, NO_VERSION);

    assertFault("revived key", () -> read(OLD, 10));
    assertFault("wrong version", () -> write(NEW, 10));
  }

  @Test
  void aWriteOfUnknownOutcomeMayBeMissingOnlyUntilItIsRead() {
    register.beginWrite(NEW);
    ExpectedValue.Write earlyRead = register.beginRead();

    read(OLD, 10);
    read(NEW, 11);
    register.endRead(earlyRead, OLD, 10);
    assertFault("lost write", () -> read(OLD, 10));
  }

  @Test
  void aWriteThatTookEffectTwiceIsFound() {
    register.beginWrite(NEW);
    read(NEW, 11);

    assertFault("wrong version", () -> register.acknowledge(12));
  }

  @Test
  void aRefusedWriteIsNeverRead() {
    register.beginWrite(NEW);
    register.refuse();
    assertFault("wrong value", () -> read(NEW, 11));

    register.beginWrite(NEW);
    read(NEW, 11);
    assertFault("refused write", register::refuse);
  }

  private void write(byte[] value, long version) {
    register.beginWrite(value);
    register.acknowledge(version);
  }

  private void read(byte[] value, long version) {
    register.endRead(register.beginRead(), value, version);
  }

  private static void assertFault(String kind, Executable step) {
    assertEquals(kind, assertThrows(AssertionError.class, step).getMessage().split(":", -1)[0]);
  }
}
