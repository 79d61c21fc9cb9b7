package io.batonkv.loadgen.report;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The results that differ only along a chart's axis, in its order: one line. */
record Series(String name, Pen pen, List<Result> results) {
  /**
   * One for each schedule, each value of {@code --vary} and, unless that is the axis, each longest
   * wait.
   */
  static List<Series> of(List<Result> results, Dimension axis) {
    List<Dimension> naming =
        axis != Dimension.MAX_WAIT && Dimension.MAX_WAIT.variesIn(results)
            ? List.of(Dimension.SCHEDULE, Dimension.MAX_WAIT, Dimension.VARIED)
            : List.of(Dimension.SCHEDULE, Dimension.VARIED);
    List<Series> all = new ArrayList<>();
    Map<String, Integer> linesBySchedule = new HashMap<>();
    group(results, naming)
        .forEach(
            (name, members) -> {
              String schedule = members.get(0).setup().schedule();
              Pen pen =
                  members.get(0).varied().isEmpty()
                      ? Pen.of(schedule, linesBySchedule.merge(schedule, 1, Integer::sum) - 1)
                      : Pen.numbered(all.size());
              all.add(
                  new Series(
                      name,
                      pen,
                      members.stream().sorted(Comparator.comparingDouble(axis::of)).toList()));
            });
    return all;
  }

  /** By their settings in words, in order of first appearance. */
  static Map<String, List<Result>> group(List<Result> results, List<Dimension> by) {
    return results.stream()
        .collect(
            Collectors.groupingBy(
                result -> Dimension.describe(by, result), LinkedHashMap::new, Collectors.toList()));
  }
}
