package io.batonkv.server.config;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecretFileTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(ints = {16, 4096})
  void surroundingWhiteSpaceIsNotPartOfTheSecret(int length) throws IOException {
    String secret = "z".repeat(length);
    Path file = Files.writeString(directory.resolve("secret"), " \t" + secret + "\r\n");
    assertEquals(length, Secret.lengthIn(SecretFile.read(file)));
  }

  @ParameterizedTest
  @CsvSource({"0,is empty", "15,holds 15 bytes", "4097,holds 4097 bytes", "100000,is over"})
  void aSecretOfTheWrongLengthIsRefusedWithoutShowingIt(int length, String cause)
      throws IOException {
    Path file = Files.writeString(directory.resolve("secret"), "z".repeat(length) + "\n");
    String message = assertThrows(UsageException.class, () -> SecretFile.read(file)).getMessage();
    assertTrue(message.contains(cause), message);
    assertFalse(message.contains("zzzz"), message);
  }
}
