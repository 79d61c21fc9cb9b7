package io.batonkv.loadgen.tune;

import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.Setting;
import io.batonkv.server.serve.Settings;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one tuning, as a space to search: a dimension for each, a level for each value.
 */
final class Choices {
  final SearchSpace space;
  private final List<Setting<?>> settings;

  /** Takes those of the goal's settings that can have an effect on the fabric. */
  Choices(Goal goal, String fabric) {
    boolean turnsHeld =
        goal.held().keySet().stream().anyMatch(name -> Settings.named(name).tuning().needsTurns());
    settings =
        goal.settings().stream()
            .filter(
                setting -> setting.tuning().appliesTo(fabric) && hasMeaning(setting, goal.held()))
            .filter(setting -> !(turnsHeld && setting.equals(Settings.SCHEDULE)))
            .toList();
    if (settings.isEmpty()) {
      throw new UsageException(
          "no setting that is left to tune has an effect on "
              + fabric
              + ": name others in --settings");
    }
    space =
        new SearchSpace(
            settings.stream().mapToInt(each -> each.tuning().values().size()).toArray());
  }

  List<String> names() {
    return settings.stream().map(Setting::name).toList();
  }

  /** The point's settings that differ from their defaults. */
  Map<String, String> settingsAt(double[] point) {
    Map<String, String> chosen = new LinkedHashMap<>();
    for (int i = 0; i < settings.size(); i++) {
      Setting<?> setting = settings.get(i);
      String value = setting.tuning().values().get(space.levelOf(point, i));
      if (!value.equals(setting.defaultText()) && hasMeaning(setting, chosen)) {
        chosen.put(setting.name(), value);
      }
    }
    return chosen;
  }

  /** Null if the settings are not in this space. */
  double @Nullable [] pointOf(Map<String, String> chosen) {
    double[] point = new double[settings.size()];
    for (int i = 0; i < point.length; i++) {
      Setting<?> setting = settings.get(i);
      int level =
          setting
              .tuning()
              .values()
              .indexOf(chosen.getOrDefault(setting.name(), setting.defaultText()));
      if (level < 0) {
        return null;
      }
      point[i] = space.coordinateOf(i, level);
    }
    return names().containsAll(chosen.keySet()) ? point : null;
  }

  private static boolean hasMeaning(Setting<?> setting, Map<String, String> beside) {
    return !setting.tuning().needsTurns() || !"off".equals(beside.get(Settings.SCHEDULE.name()));
  }
}
