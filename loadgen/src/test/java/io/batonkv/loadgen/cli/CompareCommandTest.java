package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Timeout(300)
@EnabledOnOs(OS.LINUX)
class CompareCommandTest {
  /** Its case has no peer, so none need be installed. */
  @Test
  @Tag("soak")
  void aComparisonStartsItsProcessesPrintsATableAndLeavesNoneRunning() {
    List<ProcessHandle> before = ProcessHandle.current().children().toList();
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    String arguments =
        "compare sizes --rows GET,.64, --fsync everysec --rounds 1 --keys 100 --warmup 0 --duration 50ms";
    assertEquals(0, InProcess.loadgen(out, err, arguments.split(" ", -1)), err::toString);
    String number = "[0-9][0-9,.]*";
    for (String line :
        List.of(
            "- command: baton-loadgen " + arguments,
            "- version: Baton .*",
            "- host: \\d+ cores of .*",
            "### sizes \\(measured\\)",
            "\\|  \\| Figure \\| shm \\| tcp \\| Ratio \\(rounds\\) \\|",
            "\\| GET, 64, everysec \\| ops/s \\| N \\| N \\| Nx \\|".replace("N", number))) {
      assertTrue(out.toString().lines().anyMatch(each -> each.matches(line)), line + " in " + out);
    }
    assertTrue(before.containsAll(ProcessHandle.current().children().toList()));
  }
}
