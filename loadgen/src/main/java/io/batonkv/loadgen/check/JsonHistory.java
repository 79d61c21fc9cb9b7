package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.ObservedRequest.Kind;
import io.batonkv.server.config.Json;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A history for other checkers, in the format that docs/check.md gives. It is written as it comes,
 * with a line for each call, since a long check makes more calls than memory holds.
 */
final class JsonHistory implements Closeable {
  private static final int FORMAT = 1;

  private final Writer file;
  private String separator = "\n";

  JsonHistory(Path path) throws IOException {
    try {
      file = Files.newBufferedWriter(path);
    } catch (IOException e) {
      throw new UsageException("--history: cannot write " + path + ": " + UserFiles.reason(e), e);
    }
    file.write("{\"format\":" + FORMAT + ",\"operations\":[");
  }

  void add(CheckKey key, HistoryOperation operation) throws IOException {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("key", key.toString());
    fields.put("client", operation.client());
    fields.put("startNs", operation.startNs());
    fields.put("endNs", operation.endNs());
    addRequest(operation.request(), fields);
    fields.put("outcome", Spelling.of(operation.answer().outcome()));
    if (operation.answer().outcome() == Outcome.YES) {
      addSuccess(operation.request().kind(), operation.answer(), fields);
    }
    file.append(separator).append(Json.line(fields));
    separator = ",\n";
  }

  @Override
  public void close() throws IOException {
    try (file) {
      file.write("\n]}\n");
    }
  }

  private static void addRequest(ObservedRequest request, Map<String, Object> fields) {
    Kind kind = request.kind();
    fields.put("call", Spelling.of(kind));
    if (kind.putsValue() || kind == Kind.INCREMENT) {
      fields.put("argument", request.number());
    }
    if (kind.needsVersion()) {
      fields.put("ifVersion", request.version());
    }
    TimeToLive ttl = request.ttl();
    if (ttl != null) {
      fields.put("ttlNs", ttl.ns());
      fields.put("toleranceNs", ttl.toleranceNs());
    }
  }

  private static void addSuccess(Kind kind, ObservedReply answer, Map<String, Object> fields) {
    if (kind.readsValue() || kind == Kind.INCREMENT) {
      fields.put("value", answer.number());
    }
    if (answer.version() != 0) {
      fields.put("version", answer.version());
    }
    if (kind == Kind.GET && answer.version() != 0) {
      fields.put("expires", answer.expires());
    }
  }
}
