package io.batonkv.loadgen.tune;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses each next trial from the outcomes of those before.
 *
 * <ol>
 *   <li>The starting point, and then points that cover the space evenly.
 *   <li>The point with the most expected improvement, weighed by its chance of keeping the
 *       constraint. Dimensions that seem not to matter are drawn at random, which costs nothing if
 *       that is so, and otherwise shows that they do.
 *   <li>For the last quarter, the same with those dimensions back at the starting point, so that
 *       the winner changes no more than it needs to.
 * </ol>
 */
public final class BayesianSearch {
  private static final int MIN_SPREAD = 4;
  private static final int RANDOM_CANDIDATES = 300;
  private static final int CLIMBS = 4;
  private static final int STEPS_PER_CLIMB = 60;
  private static final double MATTERS = 0.5;

  /** A part of the value that is not worth changing one more dimension for. */
  private static final double NEGLIGIBLE = 0.003;

  private final SearchSpace space;
  private final double[] start;
  private final int budget;
  private final boolean constrained;
  private final RandomGenerator random;
  private final List<double[]> spread;
  private final Surrogate value;
  private final Surrogate excess;
  private final List<double[]> points = new ArrayList<>();
  private final List<Outcome> outcomes = new ArrayList<>();
  private int fitted;

  /** The budget is how many trials there will be. */
  public BayesianSearch(
      SearchSpace space, double[] start, int budget, boolean constrained, long seed) {
    this.space = space;
    this.start = start.clone();
    this.budget = budget;
    this.constrained = constrained;
    random = new SplittableRandom(seed);
    int count = Math.min(Math.max(MIN_SPREAD, budget * 3 / 10), 2 * space.dimensions() + 2);
    spread = space.spread(count, random);
    value = new Surrogate(space.dimensions(), random);
    excess = new Surrogate(space.dimensions(), random);
  }

  public double[] next() {
    if (points.size() <= spread.size()) {
      return points.isEmpty() ? start.clone() : spread.get(points.size() - 1);
    }
    int best = best();
    if (best < 0) {
      return space.draw(random);
    }
    boolean closing = 4 * points.size() >= 3 * budget;
    int[] free = IntStream.range(0, space.dimensions()).filter(this::matters).toArray();
    double[] plain = blend(start, points.get(best), free);
    if (closing && !hasTried(plain)) {
      return plain;
    }
    double[] chosen =
        free.length == 0
            ? space.draw(random)
            : maximise(
                acquisition(best), closing ? start : space.draw(random), points.get(best), free);
    // In the model, and on a quiet machine, a repeat teaches nothing.
    for (int tries = 0; tries < space.dimensions() && hasTried(chosen); tries++) {
      int dimension = random.nextInt(space.dimensions());
      chosen[dimension] = space.step(dimension, chosen[dimension], random.nextGaussian(0, 0.2));
    }
    return chosen;
  }

  /** The point need not be one that {@link #next} gave. */
  public void observe(double[] point, Outcome outcome) {
    points.add(point.clone());
    outcomes.add(outcome);
  }

  /**
   * The index of the trial to recommend, or -1 if all failed. Of those that are about as good as
   * the best, it changes the least. If none kept the constraint, it is the nearest.
   */
  public int winner() {
    int best = best();
    if (best < 0 || !outcomes.get(best).isFeasible()) {
      return best;
    }
    double top = value.mean(points.get(best));
    double seen = Math.max(top, outcomes.get(best).value());
    double slack = NEGLIGIBLE * Math.abs(top);
    return indices(Outcome::isFeasible)
        .filter(
            i ->
                value.mean(points.get(i)) >= top - slack || outcomes.get(i).value() >= seen - slack)
        .min(
            Comparator.<Integer>comparingLong(i -> changes(points.get(i)))
                .thenComparingDouble(i -> -value.mean(points.get(i))))
        .orElseThrow();
  }

  /** Judges a point by what all trials say of it: the highest measurement is likely a lucky one. */
  private int best() {
    if (outcomes.stream().allMatch(Outcome::failed)) {
      return -1;
    }
    fit();
    return indices(Outcome::isFeasible)
        .max(Comparator.comparingDouble(i -> value.mean(points.get(i))))
        .or(
            () ->
                indices(outcome -> !outcome.failed())
                    .min(Comparator.comparingDouble(i -> outcomes.get(i).excess())))
        .orElseThrow();
  }

  /** By dimension, its share in what moves the value. All are zero if nothing was seen to. */
  public double[] importance() {
    return best() < 0 ? new double[space.dimensions()] : value.importance(space);
  }

  private Stream<Integer> indices(Predicate<Outcome> which) {
    return IntStream.range(0, outcomes.size()).filter(i -> which.test(outcomes.get(i))).boxed();
  }

  private void fit() {
    if (fitted < points.size()) {
      fitted = points.size();
      value.fit(points, column(Outcome::value, Math::min));
      if (constrained) {
        excess.fit(points, column(Outcome::excess, Math::max));
      }
    }
  }

  private double[] column(ToDoubleFunction<Outcome> figure, DoubleBinaryOperator worse) {
    double worst =
        outcomes.stream()
            .filter(each -> !each.failed())
            .mapToDouble(figure)
            .reduce(worse)
            .orElse(0);
    return outcomes.stream()
        .mapToDouble(each -> each.failed() ? worst : figure.applyAsDouble(each))
        .toArray();
  }

  /** How much a point is worth trying. */
  private ToDoubleFunction<double[]> acquisition(int best) {
    if (!outcomes.get(best).isFeasible()) {
      // The chance of keeping a constraint that is far away is nil everywhere, and leads nowhere.
      double nearest = outcomes.get(best).excess();
      return point -> excess.chanceBelow(point, nearest - Math.min(nearest, 0.1));
    }
    double level = value.mean(points.get(best));
    return point ->
        value.expectedExcess(point, level) * (constrained ? excess.chanceBelow(point, 0) : 1);
  }

  /** Climbs from the incumbent and from the best of many draws, in the dimensions that matter. */
  private double[] maximise(
      ToDoubleFunction<double[]> acquisition, double[] base, double[] incumbent, int[] free) {
    Stream<Candidate> drawn =
        Stream.generate(() -> new Candidate(blend(base, space.draw(random), free), acquisition))
            .limit(RANDOM_CANDIDATES)
            .sorted(Candidate.BEST_FIRST)
            .limit(CLIMBS - 1);
    return Stream.concat(Stream.of(new Candidate(blend(base, incumbent, free), acquisition)), drawn)
        .map(candidate -> climb(candidate, acquisition, free))
        .min(Candidate.BEST_FIRST)
        .orElseThrow()
        .point;
  }

  private Candidate climb(Candidate from, ToDoubleFunction<double[]> acquisition, int[] free) {
    Candidate best = from;
    for (int step = 0; step < STEPS_PER_CLIMB; step++) {
      double[] point = best.point.clone();
      int dimension = free[random.nextInt(free.length)];
      double reach = 0.3 * Math.pow(0.05, random.nextDouble());
      point[dimension] = space.step(dimension, point[dimension], random.nextGaussian(0, reach));
      Candidate next = new Candidate(point, acquisition);
      best = next.acquisition > best.acquisition ? next : best;
    }
    return best;
  }

  private boolean matters(int dimension) {
    return value.chanceItMatters(dimension) >= MATTERS
        || (constrained && excess.chanceItMatters(dimension) >= MATTERS);
  }

  private long changes(double[] point) {
    return IntStream.range(0, point.length).filter(i -> point[i] != start[i]).count();
  }

  private boolean hasTried(double[] point) {
    return points.stream().anyMatch(tried -> Arrays.equals(tried, point));
  }

  private static double[] blend(double[] base, double[] other, int[] fromOther) {
    double[] point = base.clone();
    for (int dimension : fromOther) {
      point[dimension] = other[dimension];
    }
    return point;
  }

  private static final class Candidate {
    static final Comparator<Candidate> BEST_FIRST =
        Comparator.comparingDouble(candidate -> -candidate.acquisition);

    final double[] point;
    final double acquisition;

    Candidate(double[] point, ToDoubleFunction<double[]> acquisition) {
      this.point = point;
      this.acquisition = acquisition.applyAsDouble(point);
    }
  }
}
