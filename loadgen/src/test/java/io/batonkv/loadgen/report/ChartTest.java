package io.batonkv.loadgen.report;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.xml.sax.InputSource;

class ChartTest {
  private static final String HOSTILE = "<script>\"&\033%s";

  @Test
  void everyChartIsWellFormedAndSaysWhatKindOfFigureItIs() throws Exception {
    List<Result> results = new ArrayList<>();
    for (int clients : new int[] {1, 1000}) {
      results.add(result(clients, "off", 0, 5));
      results.add(result(clients, "auto", 1000, 7));
      results.add(result(clients, "auto", 9000, 8));
    }
    String page = HtmlReport.of(results, List.of(HOSTILE));
    List<String> charts =
        Pattern.compile("(?s)<svg.*?</svg>")
            .matcher(page + Chart.headline(results))
            .results()
            .map(MatchResult::group)
            .toList();
    assertEquals(6, charts.size());
    for (String chart : charts) {
      assertTrue(textOf(chart).contains("modelled"), chart);
      assertTrue(textOf(chart).contains("<script>\"&"), chart);
    }
    assertTrue(page.contains("against max-wait"));
    assertFalse(page.contains("<script") || page.contains("href") || page.contains("src="));
  }

  @Test
  void theMainChartShowsBothSidesOfTheTrade() throws Exception {
    String text = textOf(Chart.headline(List.of(result(1, "off", 0, 5), result(9, "off", 0, 6))));
    assertTrue(text.contains("Throughput, operations") && text.contains("p99.9"), text);
  }

  @Test
  void runsThatDidNothingAreStillDrawn() {
    Result idle = result(1, "off", 0, 0);
    String pages =
        HtmlReport.of(List.of(idle), List.of())
            + HtmlReport.of(List.of(idle, result(2, "off", 0, 0)), List.of())
            + HtmlReport.of(List.of(idle, result(2, "off", 0, 3)), List.of());
    assertFalse(pages.contains("NaN") || pages.contains("Infinity"), pages);
  }

  @Test
  void aLinearScaleEndsAtARoundNumberAboveTheData() {
    assertEquals(List.of(0.0, 10.0, 20.0, 30.0, 40.0), Scale.linear(37).ticks());
    assertEquals(0.5, Scale.decades(2, 70).share(10), 1e-9);
  }

  private static String textOf(String svg) throws Exception {
    return DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(new InputSource(new StringReader(svg)))
        .getDocumentElement()
        .getTextContent();
  }

  private static Result result(int clients, String schedule, long maxWaitNs, int size) {
    Latency latency = new Latency(size, size, size, size);
    return new Result(
        new Result.Setup(
            "model",
            "",
            Figure.MODELLED,
            HOSTILE,
            "",
            "",
            1,
            16,
            clients,
            8,
            schedule,
            maxWaitNs,
            false,
            Result.Setup.BATON,
            false,
            0),
        1000,
        false,
        size,
        latency,
        1,
        new Result.Gets(0, 0, 0, 0, 0, 0),
        new Result.Faults(0, null, 0, null),
        null,
        maxWaitNs == 0 ? Turns.NONE : new Turns(1, 1, latency, 1, List.of(new Turns.Turn(0, 0, 9))),
        new Result.Modelled(HOSTILE, 0, 1, 1, size / 10.0, List.of()),
        null);
  }
}
