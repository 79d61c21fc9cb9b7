package io.batonkv.loadgen.report;

import java.util.List;

/** An HTML page under construction, which needs no other file. All text is escaped. */
final class HtmlPage {
  private static final String HEAD =
      """
      <!DOCTYPE html>
      <html lang="en">
      <head>
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>TITLE</title>
      <style>
      body { font: 15px/1.5 system-ui, Helvetica, Arial, sans-serif; color: #1f2328;
        background: #fff; max-width: 962px; margin: 2em auto; padding: 0 1em }
      h2 { margin: 1.6em 0 .3em }
      p, li { overflow-wrap: anywhere }
      svg { display: block; max-width: 100%; height: auto; margin: 1em 0;
        border: 1px solid #d1d9e0; border-radius: 6px }
      .wide { overflow-x: auto }
      table { border-collapse: collapse; width: 100%; font-size: 13px;
        font-variant-numeric: tabular-nums }
      th, td { padding: .3em .5em; text-align: right; white-space: nowrap }
      th { border-bottom: 1px solid #59636e }
      tbody tr:nth-child(even) { background: #f6f8fa }
      .failed { color: #b42318 }
      </style>
      </head>
      <body>
      <h1>TITLE</h1>
      """;

  private final StringBuilder html;

  HtmlPage(String title) {
    html = new StringBuilder(HEAD.replace("TITLE", Svg.escape(title)));
  }

  void add(String tag, String text) {
    html.append("<%s>%s</%1$s>\n".formatted(tag, Svg.escape(text)));
  }

  void addFailure(String text) {
    html.append("<p class=\"failed\">").append(Svg.escape(text)).append("</p>\n");
  }

  /** Takes markup as it is, such as what {@link Svg#finish} gave. */
  void addMarkup(String markup) {
    html.append(markup);
  }

  /** The first row is the titles. */
  void addTable(List<List<String>> rows) {
    html.append("<div class=\"wide\"><table>\n<thead>\n");
    addRow("th", rows.get(0));
    html.append("</thead>\n<tbody>\n");
    rows.subList(1, rows.size()).forEach(row -> addRow("td", row));
    html.append("</tbody>\n</table></div>\n");
  }

  String finish() {
    return html + "</body>\n</html>\n";
  }

  private void addRow(String tag, List<String> cells) {
    html.append("<tr>");
    cells.forEach(cell -> add(tag, cell));
    html.append("</tr>\n");
  }
}
