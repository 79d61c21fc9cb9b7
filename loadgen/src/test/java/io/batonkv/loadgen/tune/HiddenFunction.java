package io.batonkv.loadgen.tune;

import java.util.Comparator;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Hartmann's three-dimensional function, which has four peaks, among twenty dimensions that have no
 * effect, and with noise. {@code scripts/benchmark optimiser} runs it.
 */
public final class HiddenFunction {
  static final double OPTIMUM = 3.86278;
  static final int TRIALS = 70;
  static final Set<Integer> TRUE_DIMENSIONS = Set.of(4, 11, 19);

  private static final int DIMENSIONS = 23;
  private static final double NOISE = 0.05;
  private static final double[] HEIGHTS = {1, 1.2, 3, 3.2};
  private static final double[][] WIDTHS = {{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}};
  private static final double[][] CENTRES = {
    {0.3689, 0.1170, 0.2673}, {0.4699, 0.4387, 0.7470},
    {0.1091, 0.8732, 0.5547}, {0.0381, 0.5743, 0.8828}
  };

  /**
   * The winner's value without noise, the best that as many random points have, and the top three.
   */
  record Found(double value, double byChance, Set<Integer> mostImportant) {}

  private HiddenFunction() {}

  public static void main(String[] args) {
    for (int seed = 1; seed <= 10; seed++) {
      Found found = search(seed);
      System.out.printf(
          "seed %d: %.3f of the optimum, random search %.3f; the true dimensions %s first%n",
          seed,
          found.value() / OPTIMUM,
          found.byChance() / OPTIMUM,
          found.mostImportant().equals(TRUE_DIMENSIONS) ? "rank" : "do not all rank");
    }
  }

  static Found search(long seed) {
    SplittableRandom random = new SplittableRandom(~seed);
    SearchSpace space = new SearchSpace(new int[DIMENSIONS]);
    BayesianSearch search = new BayesianSearch(space, space.draw(random), TRIALS, false, seed);
    double[] values = new double[TRIALS];
    double byChance = 0;
    for (int i = 0; i < TRIALS; i++) {
      double[] point = search.next();
      values[i] = at(point);
      search.observe(point, new Outcome(random.nextGaussian(values[i], NOISE), 0));
      byChance = Math.max(byChance, at(space.draw(random)));
    }
    double[] importance = search.importance();
    return new Found(
        values[search.winner()],
        byChance,
        IntStream.range(0, DIMENSIONS)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> -importance[i]))
            .limit(3)
            .collect(Collectors.toSet()));
  }

  private static double at(double[] point) {
    double[] x = {point[4], point[11], point[19]};
    double sum = 0;
    for (int peak = 0; peak < HEIGHTS.length; peak++) {
      double exponent = 0;
      for (int i = 0; i < x.length; i++) {
        exponent += WIDTHS[peak][i] * Math.pow(x[i] - CENTRES[peak][i], 2);
      }
      sum += HEIGHTS[peak] * Math.exp(-exponent);
    }
    return sum;
  }
}
