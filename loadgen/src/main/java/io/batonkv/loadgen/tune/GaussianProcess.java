package io.batonkv.loadgen.tune;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.hipparchus.linear.Array2DRowRealMatrix;
import org.hipparchus.linear.CholeskyDecomposition;

/**
 * One hypothesis about a function, fitted to standardised values of it. The kernel is Matern 5/2.
 */
final class GaussianProcess {
  private static final double ROOT_5 = Math.sqrt(5);

  /** Keeps the covariance positive definite when a point has been tried twice. */
  private static final double JITTER = 1e-6;

  /** What the function is thought to be at a point, without its noise. */
  record Prediction(double mean, double deviation) {}

  private final List<double[]> points;
  private final double[] relevance;
  private final double signal;
  private final int[] relevant;

  /** The Cholesky factor of the covariance, and the values with it divided out. */
  private final double[][] factor;

  private final double[] whitened;

  /**
   * @param relevance by dimension, the inverse square of its length scale; zero if it has no effect
   * @param signal the function's variance
   * @param noise a measurement's variance
   */
  GaussianProcess(
      List<double[]> points, double[] values, double[] relevance, double signal, double noise) {
    this.points = points;
    this.relevance = relevance;
    this.signal = signal;
    relevant = IntStream.range(0, relevance.length).filter(i -> relevance[i] > 0).toArray();
    double[][] covariance = new double[values.length][values.length];
    for (int i = 0; i < values.length; i++) {
      for (int j = 0; j < i; j++) {
        covariance[i][j] = kernel(points.get(i), points.get(j));
        covariance[j][i] = covariance[i][j];
      }
      covariance[i][i] = signal * (1 + JITTER) + noise;
    }
    factor =
        new CholeskyDecomposition(new Array2DRowRealMatrix(covariance, false), 0, 0)
            .getL()
            .getData();
    whitened = whiten(values.clone());
  }

  boolean dependsOn(int dimension) {
    return relevance[dimension] > 0;
  }

  /** The log-likelihood of the values, up to a constant. */
  double logLikelihood() {
    double sum = 0;
    for (int i = 0; i < whitened.length; i++) {
      sum -= whitened[i] * whitened[i] / 2 + Math.log(factor[i][i]);
    }
    return sum;
  }

  Prediction at(double[] point) {
    double[] shared = new double[whitened.length];
    Arrays.setAll(shared, i -> kernel(point, points.get(i)));
    whiten(shared);
    double mean = 0;
    double variance = signal;
    for (int i = 0; i < shared.length; i++) {
      mean += shared[i] * whitened[i];
      variance -= shared[i] * shared[i];
    }
    return new Prediction(mean, Math.sqrt(Math.max(variance, signal * JITTER)));
  }

  private double kernel(double[] a, double[] b) {
    double squared = 0;
    for (int i : relevant) {
      squared += relevance[i] * (a[i] - b[i]) * (a[i] - b[i]);
    }
    double distance = ROOT_5 * Math.sqrt(squared);
    return signal * (1 + distance + distance * distance / 3) * Math.exp(-distance);
  }

  /** Forward substitution, in place. */
  private double[] whiten(double[] vector) {
    for (int i = 0; i < vector.length; i++) {
      double[] row = factor[i];
      double rest = vector[i];
      for (int j = 0; j < i; j++) {
        rest -= row[j] * vector[j];
      }
      vector[i] = rest / row[i];
    }
    return vector;
  }
}
