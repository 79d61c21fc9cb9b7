package io.batonkv.loadgen.tune;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("untimed")
class BayesianSearchTest {
  private static final SearchSpace GRID = new SearchSpace(new int[] {9, 9, 9, 9, 2, 2});
  private static final double[] START = new double[6];

  @Test
  void findsAnOptimumHiddenAmongIrrelevantDimensionsAndNamesTheTrueOnes() {
    HiddenFunction.Found found = HiddenFunction.search(3);
    assertTrue(found.value() > 0.98 * HiddenFunction.OPTIMUM, found::toString);
    assertTrue(found.byChance() < 0.98 * HiddenFunction.OPTIMUM, "chance alone would pass");
    assertEquals(HiddenFunction.TRUE_DIMENSIONS, found.mostImportant());
  }

  @Test
  void keepsAConstraintThatPullsTheOtherWayAndLeavesTheRestAlone() {
    double[] best = winner(point -> new Outcome(1 + point[0] + point[1], point[0] - 0.55));
    assertArrayEquals(new double[] {0.5, 1, 0, 0, 0, 0}, best);
  }

  @Test
  void learnsToAvoidWhereTrialsFail() {
    List<double[]> failed = new ArrayList<>();
    double[] best =
        winner(
            point -> {
              if (point[4] == 1) {
                failed.add(point);
                return Outcome.FAILED;
              }
              return new Outcome(1 + point[2], 0);
            });
    assertEquals(1, best[2]);
    assertTrue(failed.size() <= 10, failed.size() + " of 30 failed, and chance would fail 15");
  }

  @Test
  void comesAsNearAsItCanToAConstraintThatNothingKeeps() {
    double[] best = winner(point -> new Outcome(2 - point[3], 5 - point[3]));
    assertEquals(1, best[3]);
  }

  @Test
  void hasNoWinnerIfEveryTrialFails() {
    BayesianSearch search = new BayesianSearch(GRID, START, 12, true, 1);
    for (int i = 0; i < 12; i++) {
      search.observe(search.next(), Outcome.FAILED);
    }
    assertEquals(-1, search.winner());
    assertArrayEquals(new double[6], search.importance());
  }

  private static double[] winner(Function<double[], Outcome> function) {
    BayesianSearch search = new BayesianSearch(GRID, START, 30, true, 1);
    List<double[]> points = new ArrayList<>();
    for (int i = 0; i < 30; i++) {
      points.add(search.next());
      search.observe(points.get(i), function.apply(points.get(i)));
    }
    return points.get(search.winner());
  }
}
