package io.batonkv.loadgen.report;

import java.util.List;
import java.util.stream.Stream;

/** A setting that has an order, and so can run along a chart; the most telling comes first. */
enum Axis {
  CLIENTS(Dimension.CLIENTS),
  MAX_WAIT(Dimension.MAX_WAIT),
  DEPTH(Dimension.DEPTH),
  VALUE_SIZE(Dimension.VALUE_SIZE),
  RAILS(Dimension.RAILS);

  /** Where an empty value goes, which a logarithm has no place for. */
  private static final double EMPTY = 0.5;

  final Dimension dimension;

  Axis(Dimension dimension) {
    this.dimension = dimension;
  }

  /** The one that says most about these results. */
  static Axis chosenFor(List<Result> results) {
    return Stream.of(values())
        .filter(axis -> axis.dimension.variesIn(results))
        .findFirst()
        .orElse(CLIENTS);
  }

  /** False for a result that the setting does not touch, and which so holds all along the axis. */
  boolean places(Result result) {
    return !dimension.text(result).isEmpty();
  }

  double of(Result result) {
    return switch (this) {
      case CLIENTS -> result.setup().clients();
      case MAX_WAIT -> (double) result.setup().maxWaitNs();
      case DEPTH -> result.setup().depth();
      case VALUE_SIZE -> Math.max(EMPTY, result.setup().valueBytes());
      case RAILS -> result.cache() instanceof Result.Modelled model ? model.rails() : 1;
    };
  }
}
