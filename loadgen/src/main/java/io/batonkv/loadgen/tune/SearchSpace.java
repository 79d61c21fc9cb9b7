package io.batonkv.loadgen.tune;

import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * What may be tried: a unit cube, some of whose dimensions have only so many evenly spaced levels.
 * A point is an array with a coordinate for each.
 */
public final class SearchSpace {
  /** The number of levels of a dimension that takes any value. */
  static final int CONTINUOUS = 0;

  private final int[] levels;

  public SearchSpace(int[] levels) {
    this.levels = levels.clone();
  }

  public int dimensions() {
    return levels.length;
  }

  public int levelOf(double[] point, int dimension) {
    return (int) Math.round(point[dimension] * (levels[dimension] - 1));
  }

  public double coordinateOf(int dimension, int level) {
    return (double) level / Math.max(1, levels[dimension] - 1);
  }

  /** Every level is equally likely. */
  public double[] draw(RandomGenerator random) {
    double[] point = new double[levels.length];
    Arrays.setAll(point, dimension -> atQuantile(dimension, random.nextDouble()));
    return point;
  }

  /** A Latin hypercube: each dimension is covered evenly, in an order of its own. */
  List<double[]> spread(int count, RandomGenerator random) {
    double[][] points = new double[count][levels.length];
    for (int dimension = 0; dimension < levels.length; dimension++) {
      for (int i = 0; i < count; i++) {
        int other = random.nextInt(i + 1);
        points[i][dimension] = points[other][dimension];
        points[other][dimension] = atQuantile(dimension, (i + random.nextDouble()) / count);
      }
    }
    return List.of(points);
  }

  double atQuantile(int dimension, double quantile) {
    return levels[dimension] == CONTINUOUS
        ? quantile
        : coordinateOf(dimension, (int) (quantile * levels[dimension]));
  }

  /** Moves a coordinate by about so much, and one that has levels by at least one if it can. */
  double step(int dimension, double from, double by) {
    if (levels[dimension] == CONTINUOUS) {
      return Math.max(0, Math.min(1, from + by));
    }
    int top = levels[dimension] - 1;
    long level = Math.round(from * top + Math.copySign(Math.max(1, Math.abs(by) * top), by));
    return coordinateOf(dimension, (int) Math.max(0, Math.min(top, level)));
  }
}
