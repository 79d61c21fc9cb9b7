package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A client of the admin port on loopback. */
record Scraper(int port) {
  /** The status, a space and the body. */
  String ask(String method, String path) throws IOException {
    return ask(method, path, "*/*");
  }

  String ask(String method, String path, String accept) throws IOException {
    var http =
        (HttpURLConnection)
            URI.create("http://127.0.0.1:" + port + path).toURL().openConnection(Proxy.NO_PROXY);
    http.setRequestMethod(method);
    http.setRequestProperty("Connection", "close");
    http.setRequestProperty("Accept", accept);
    int status = http.getResponseCode();
    try (InputStream body = status < 400 ? http.getInputStream() : http.getErrorStream()) {
      return status + " " + new String(body.readAllBytes(), UTF_8).strip();
    }
  }

  String get(String path) throws IOException {
    return ask("GET", path);
  }

  /** By name, with its labels. */
  Map<String, Double> samples() throws IOException {
    return get("/metrics")
        .substring("200 ".length())
        .lines()
        .filter(line -> !line.startsWith("#"))
        .collect(
            Collectors.toMap(
                line -> line.substring(0, line.lastIndexOf(' ')),
                line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
  }

  /** Those of the metrics named in the text that are not served. */
  List<String> lacks(String text) throws IOException {
    Set<String> served =
        samples().keySet().stream()
            .map(name -> name.replaceFirst("\\{.*", ""))
            .collect(Collectors.toSet());
    return Pattern.compile("\\b(baton|jvm|process)_\\w+")
        .matcher(text)
        .results()
        .map(MatchResult::group)
        .filter(name -> !served.contains(name))
        .distinct()
        .sorted()
        .toList();
  }
}
