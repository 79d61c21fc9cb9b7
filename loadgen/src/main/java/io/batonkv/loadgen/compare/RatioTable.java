package io.batonkv.loadgen.compare;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.batonkv.loadgen.report.Spread;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.text.NumberFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Measures contenders in turn, and prints their medians and ratios as Markdown:
 *
 * <pre>
 * | | Figure | Baton | Valkey | Ratio (rounds) |
 * | GET, depth 1, always | ops/s | 168,000 | 153,000 | 1.11x (1.07 1.11 1.11) |
 * </pre>
 *
 * <p>A ratio is the first contender's figure over another's in the same round, since a machine's
 * speed drifts. Every other round runs in reverse, so that none always follows the same one.
 */
public final class RatioTable {
  /** A column. Its measurement gives a value for each of the row's figures, by name. */
  record Contender(String title, Callable<Map<String, Double>> measurement) {}

  private final PrintWriter out;
  private final PrintWriter progress;
  private final int rounds;
  private final Predicate<String> wanted;
  private String pendingHeading = "";
  private List<String> columns = List.of();

  /** Rows whose labels are not wanted are left out, and cost no time. */
  public RatioTable(PrintWriter out, PrintWriter progress, int rounds, Predicate<String> wanted) {
    this.out = out;
    this.progress = progress;
    this.rounds = rounds;
    this.wanted = wanted;
  }

  /** It is printed with the next row, so a case with no wanted row has none. */
  void heading(String text) {
    pendingHeading = "\n" + text + "\n";
  }

  public boolean hasRows() {
    return !columns.isEmpty();
  }

  void row(String label, List<Contender> contenders) throws Exception {
    row(label, rounds, contenders);
  }

  void row(String label, int count, List<Contender> contenders) throws Exception {
    if (!wanted.test(label)) {
      return;
    }
    List<List<Map<String, Double>>> samples = new ArrayList<>();
    contenders.forEach(each -> samples.add(new ArrayList<>()));
    for (int round = 1; round <= count; round++) {
      for (int turn = 0; turn < contenders.size(); turn++) {
        int i = round % 2 == 1 ? turn : contenders.size() - 1 - turn;
        Map<String, Double> sample = contenders.get(i).measurement().call();
        samples.get(i).add(sample);
        progress.printf("%s, round %d, %s:", label, round, contenders.get(i).title());
        new TreeMap<>(sample)
            .forEach((name, value) -> progress.printf(" %s = %s;", name, digits(value)));
        progress.println();
      }
    }
    printHead(contenders);
    for (String figure : new TreeSet<>(samples.get(0).get(0).keySet())) {
      printLine(label, figure, samples.stream().map(each -> values(each, figure)).toList());
    }
  }

  private static double[] values(List<Map<String, Double>> samples, String figure) {
    return samples.stream().mapToDouble(sample -> requireNonNull(sample.get(figure))).toArray();
  }

  private void printHead(List<Contender> contenders) {
    List<String> titles = new ArrayList<>(List.of("", "Figure", contenders.get(0).title()));
    contenders.stream()
        .skip(1)
        .forEach(each -> titles.addAll(List.of(each.title(), "Ratio (rounds)")));
    if (!pendingHeading.isEmpty() || !titles.equals(columns)) {
      out.println(pendingHeading);
      print(titles);
      out.println("|---".repeat(titles.size()) + "|");
    }
    pendingHeading = "";
    columns = titles;
  }

  private void printLine(String label, String figure, List<double[]> contenders) {
    double[] first = contenders.get(0);
    List<String> cells = new ArrayList<>(List.of(label, figure));
    cells.add(median(first) + (contenders.size() == 1 ? allRounds(first) : ""));
    for (double[] other : contenders.subList(1, contenders.size())) {
      double[] ratios =
          IntStream.range(0, first.length).mapToDouble(i -> first[i] / other[i]).toArray();
      cells.addAll(List.of(median(other), median(ratios) + "x" + allRounds(ratios)));
    }
    print(cells);
  }

  private void print(List<String> cells) {
    out.println("| " + String.join(" | ", cells) + " |");
  }

  private static String median(double[] values) {
    return digits(Spread.of(values).median());
  }

  private static String allRounds(double[] values) {
    return values.length == 1
        ? ""
        : IntStream.range(0, values.length)
            .mapToObj(i -> digits(values[i]))
            .collect(joining(" ", " (", ")"));
  }

  /** Three significant digits, which is more than any of these figures repeats to. */
  private static String digits(double value) {
    NumberFormat format = NumberFormat.getInstance(Locale.US);
    format.setMaximumFractionDigits(6);
    return Double.isFinite(value)
        ? format.format(BigDecimal.valueOf(value).round(new MathContext(3)))
        : "-";
  }
}
