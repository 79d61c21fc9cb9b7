package io.batonkv.loadgen.tune;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;
import org.hipparchus.special.Erf;

/**
 * What the trials so far say of one quantity: a handful of Gaussian processes, drawn from their
 * posterior. A dimension is presumed to have no effect until the values show one, which is how the
 * search finds those that matter. With so few trials, the single best fit would be too sure of
 * which.
 */
final class Surrogate {
  private static final double PRIOR_MATTERS = 0.25;

  // Log-normal priors. Lengths are in units of a dimension's range, and variances of the values'.
  private static final double LOG_RELEVANCE = Math.log(2);
  private static final double LOG_RELEVANCE_SPREAD = 1.5;
  private static final double LOG_NOISE = Math.log(0.01);
  private static final double LOG_NOISE_SPREAD = 2.5;
  private static final double STEP = 0.7;

  private static final int DRAWS = 6;
  private static final int SWEEPS_PER_DRAW = 2;
  private static final int SWEEPS_TO_SETTLE = 60;
  private static final int IMPORTANCE_POINTS = 128;

  private final RandomGenerator random;
  private final List<GaussianProcess> draws = new ArrayList<>();

  // The state of a Metropolis chain, which goes on from one fit to the next.
  private double[] relevance;
  private double signal = 1;
  private double noise = Math.exp(LOG_NOISE);
  private double likelihood;

  private List<double[]> points = List.of();
  private double[] standardised = {};
  private double centre;
  private double scale = 1;

  Surrogate(int dimensions, RandomGenerator random) {
    this.random = random;
    relevance = new double[dimensions];
  }

  void fit(List<double[]> tried, double[] values) {
    int sweeps = tried.size() - points.size() > 1 ? SWEEPS_TO_SETTLE : SWEEPS_PER_DRAW;
    points = List.copyOf(tried);
    centre = Arrays.stream(values).average().orElseThrow();
    double variance =
        Arrays.stream(values).map(value -> (value - centre) * (value - centre)).sum()
            / values.length;
    scale = variance > 0 ? Math.sqrt(variance) : 1;
    standardised = Arrays.stream(values).map(value -> (value - centre) / scale).toArray();
    likelihood = current().logLikelihood();
    draws.clear();
    for (; draws.size() < DRAWS; sweeps = SWEEPS_PER_DRAW) {
      for (int i = 0; i < sweeps; i++) {
        sweep();
      }
      draws.add(current());
    }
  }

  double mean(double[] point) {
    return centre + scale * average(draw -> draw.at(point).mean());
  }

  /** By how much the quantity is expected to exceed a level, counting a shortfall as nothing. */
  double expectedExcess(double[] point, double level) {
    return scale
        * average(
            draw -> {
              GaussianProcess.Prediction prediction = draw.at(point);
              double z = (prediction.mean() - (level - centre) / scale) / prediction.deviation();
              double density = Math.exp(-z * z / 2) / Math.sqrt(2 * Math.PI);
              return prediction.deviation() * (z * normalBelow(z) + density);
            });
  }

  double chanceBelow(double[] point, double level) {
    return average(
        draw -> {
          GaussianProcess.Prediction prediction = draw.at(point);
          return normalBelow(
              ((level - centre) / scale - prediction.mean()) / prediction.deviation());
        });
  }

  double chanceItMatters(int dimension) {
    return average(draw -> draw.dependsOn(dimension) ? 1 : 0);
  }

  /** By dimension, its share of the change that drawing one coordinate anew makes to the mean. */
  double[] importance(SearchSpace space) {
    double[] effects = new double[space.dimensions()];
    for (int i = 0; i < IMPORTANCE_POINTS; i++) {
      double[] point = space.draw(random);
      double[] other = space.draw(random);
      double before = mean(point);
      for (int dimension = 0; dimension < effects.length; dimension++) {
        double[] changed = point.clone();
        changed[dimension] = other[dimension];
        effects[dimension] += Math.pow(mean(changed) - before, 2);
      }
    }
    double sum = Arrays.stream(effects).sum();
    return Arrays.stream(effects).map(effect -> sum == 0 ? 0 : effect / sum).toArray();
  }

  private void sweep() {
    for (int dimension = 0; dimension < relevance.length; dimension++) {
      toggle(dimension);
      if (relevance[dimension] > 0) {
        double[] moved = relevance.clone();
        moved[dimension] = nudge(relevance[dimension]);
        propose(
            moved,
            signal,
            noise,
            priorGain(relevance[dimension], moved[dimension], LOG_RELEVANCE, LOG_RELEVANCE_SPREAD));
        exchange(dimension, random.nextInt(relevance.length));
      }
    }
    double newSignal = nudge(signal);
    propose(relevance, newSignal, noise, priorGain(signal, newSignal, 0, 1));
    double newNoise = nudge(noise);
    propose(relevance, signal, newNoise, priorGain(noise, newNoise, LOG_NOISE, LOG_NOISE_SPREAD));
  }

  /** Takes a dimension out, or puts it in with a relevance drawn from the prior. */
  private void toggle(int dimension) {
    double logOdds = Math.log(PRIOR_MATTERS / (1 - PRIOR_MATTERS));
    boolean in = relevance[dimension] > 0;
    double[] toggled = relevance.clone();
    toggled[dimension] =
        in ? 0 : Math.exp(random.nextGaussian(LOG_RELEVANCE, LOG_RELEVANCE_SPREAD));
    propose(toggled, signal, noise, in ? -logOdds : logOdds);
  }

  /** Lets the chain leave a dimension that only happened to vary with one that matters. */
  private void exchange(int first, int second) {
    double[] exchanged = relevance.clone();
    exchanged[first] = relevance[second];
    exchanged[second] = relevance[first];
    propose(exchanged, signal, noise, 0);
  }

  private void propose(double[] newRelevance, double newSignal, double newNoise, double priorGain) {
    double newLikelihood =
        new GaussianProcess(points, standardised, newRelevance, newSignal, newNoise)
            .logLikelihood();
    if (Math.log(random.nextDouble()) < newLikelihood - likelihood + priorGain) {
      relevance = newRelevance;
      signal = newSignal;
      noise = newNoise;
      likelihood = newLikelihood;
    }
  }

  private GaussianProcess current() {
    return new GaussianProcess(points, standardised, relevance, signal, noise);
  }

  private double nudge(double value) {
    return value * Math.exp(random.nextGaussian(0, STEP));
  }

  private double average(ToDoubleFunction<GaussianProcess> figure) {
    double sum = 0;
    for (GaussianProcess draw : draws) {
      sum += figure.applyAsDouble(draw);
    }
    return sum / draws.size();
  }

  private static double priorGain(double from, double to, double logCentre, double spread) {
    return (Math.pow(Math.log(from) - logCentre, 2) - Math.pow(Math.log(to) - logCentre, 2))
        / (2 * spread * spread);
  }

  private static double normalBelow(double z) {
    // The tails cost the most to compute, and say nothing.
    return Math.abs(z) > 8 ? (z > 0 ? 1 : 0) : Erf.erfc(-z / Math.sqrt(2)) / 2;
  }
}
