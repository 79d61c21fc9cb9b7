package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProfileFileTest {
  private static final String GOOD =
      "hit=10ns\nmiss=0.5us\ncache-entries=64\nlatency=2us\nbandwidth=12.5 Gbps\n";

  @TempDir Path directory;

  @Test
  void aUsersFileIsAProfile() throws IOException {
    String file = write(GOOD);
    assertEquals(new NicProfile(file, 10, 500, 64, 2000, 12.5), NicProfile.of(file));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "hit=10ns|hit=10|line 1: hit: '10' is not a duration",
        "hit=10ns|hit=0|use 1ns to 1ms",
        "latency=2us|latency=2s|use 0ns to 1ms",
        "miss=0.5us|#|lacks miss",
        "cache-entries=64|cache_entries=64|the nearest is cache-entries",
        "cache-entries=64|cache-entries=0|line 3: cache-entries: 0 is out of range",
        "12.5 Gbps|12.5GB/s|write gigabits",
        "12.5 Gbps|0Gb/s|write gigabits"
      })
  void aMistakeIsNamedWithItsRemedy(String good, String bad, String cause) throws IOException {
    String file = write(GOOD.replace(good, bad));
    String message = assertThrows(UsageException.class, () -> NicProfile.of(file)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  private String write(String text) throws IOException {
    return Files.writeString(directory.resolve("nic.properties"), text).toString();
  }
}
