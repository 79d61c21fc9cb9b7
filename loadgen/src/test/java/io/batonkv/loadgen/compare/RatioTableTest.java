package io.batonkv.loadgen.compare;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.loadgen.compare.RatioTable.Contender;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.Writer;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RatioTableTest {
  private final StringBuilder order = new StringBuilder();

  @Test
  void roundsAlternateAndRatiosAreTakenWithinThem() throws Exception {
    StringWriter out = new StringWriter();
    RatioTable table =
        new RatioTable(
            new PrintWriter(out), new PrintWriter(Writer.nullWriter()), 3, "GET"::equals);
    List<Contender> both =
        List.of(giving("a", 1000.0, 2000.0, 9000.0), giving("b", 2000.0, 500.0, 3000.0));
    table.row("PUT", both);
    table.row("GET", both);
    assertEquals("abbaab", order.toString());
    assertEquals(
        "| GET | ops/s | 2,000 | 2,000 | 3x (0.5 4 3) |", out.toString().lines().toList().get(3));
  }

  private Contender giving(String title, Double... values) {
    Iterator<Double> next = List.of(values).iterator();
    return new Contender(
        title,
        () -> {
          order.append(title);
          return Map.of("ops/s", next.next());
        });
  }
}
