package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class SettingsTest {
  private static final Path PAGE = Path.of("../docs/settings.md");

  /** {@code -Dbaton.rewrite=true} brings it up to date. */
  @Test
  void theReferencePageIsWhatTheDeclarationsSay() throws IOException {
    String page = Files.readString(PAGE);
    String current = page.substring(0, page.indexOf("| Setting |")) + table();
    if (Boolean.getBoolean("baton.rewrite")) {
      Files.writeString(PAGE, current);
    }
    assertEquals(current, Files.readString(PAGE), "run this test with -Dbaton.rewrite=true");
  }

  @Test
  void theTunerLeavesDurabilitySafetyAndMemoryAlone() {
    assertEquals(
        "workers spin schedule max-wait window turn-ops pass-percent batch-size credit-batch"
            + " bulk-threshold stripe-size inline-size bucket-percent",
        Settings.tunable().stream().map(Setting::name).collect(Collectors.joining(" ")));
  }

  @Test
  void everyValueThatTheTunerTriesIsAllowedAndSpeltAsItIsRead() {
    for (Setting<?> setting : Settings.tunable()) {
      assertTrue(setting.tuning().values().contains(setting.defaultText()), setting.name());
      for (String value : setting.tuning().values()) {
        assertEquals(value, NodeSettings.builder().parse(setting, value).build().textOf(setting));
      }
    }
  }

  private static String table() {
    StringBuilder table =
        new StringBuilder(
            "| Setting | Default | Range | A change needs | Tuned on | Meaning |\n|---|---|---|---|---|---|\n");
    for (Setting<?> setting : Settings.all()) {
      List<String> cells =
          List.of(
              "`"
                  + (setting.flag() + " " + setting.type().label()).strip().replace("|", "\\|")
                  + "`",
              withCode(setting.describeDefault()),
              setting.type().range(),
              setting.change() == Setting.Change.RESTART ? "a restart" : "a new cluster",
              String.join(", ", setting.tuning().fabrics()),
              withCode(setting.description()));
      table.append("| ").append(String.join(" | ", cells)).append(" |\n");
    }
    return table.toString();
  }

  private static String withCode(String text) {
    return text.replaceAll("--[a-z-]+", "`$0`");
  }
}
