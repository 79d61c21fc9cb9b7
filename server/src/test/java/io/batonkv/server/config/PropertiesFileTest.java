package io.batonkv.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PropertiesFileTest {
  private static final Map<String, String> EXPECTED = Map.of("port", "7400", "dir", "/données");

  @TempDir Path directory;

  @Test
  void aByteOrderMarkIsSkipped() throws IOException {
    assertEquals(EXPECTED, read("\uFEFFport=7400\r\ndir=/données\r\n", UTF_8));
  }

  @ParameterizedTest
  @CsvSource({"ISO-8859-1, 2", "UTF-16, 1", "x-UTF-16LE-BOM, 1"})
  void anotherEncodingIsRefused(Charset charset, int line) {
    String message =
        assertThrows(UsageException.class, () -> read("port=7400\ndir=/données", charset))
            .getMessage();
    assertTrue(
        message.endsWith("line " + line + ": this is not UTF-8: save the file as UTF-8"), message);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "  PORT = 7400 \t\rDir:/données\u00a0",
        "# one\n! two\n\nport 7400 # the default\ndir=\"/données\" # quoted",
        "port=74\\\n   00\ndir=/donn\\u00e9es\nport=7400"
      })
  void handTypedFormsGiveTheSameSettings(String text) throws IOException {
    assertEquals(EXPECTED, read(text, UTF_8));
  }

  @ParameterizedTest
  @ValueSource(strings = {"[server]", "=1", "port=7401", "dir=C:\\users", "a\0=\0b"})
  void aBadLineIsNamed(String line) {
    String message =
        assertThrows(UsageException.class, () -> read("port=7400\n\n" + line, UTF_8)).getMessage();
    assertTrue(message.contains("settings line 3: "), message);
  }

  private Map<String, String> read(String text, Charset charset) throws IOException {
    Path file = Files.writeString(directory.resolve("settings"), text, charset);
    return PropertiesFile.read("file", file).values().stream()
        .collect(toMap(Property::key, Property::value));
  }
}
