package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The commands that describe the node and its commands. */
final class InfoCommands {
  /** Clients choose their commands by this. Valkey gives the same. */
  static final String REDIS_VERSION = "7.2.4";

  private static final int MAX_PATTERNS = 64;

  /** What it costs to gather the node's figures, or to match a pattern against its settings. */
  private static final int LOOKUP_WORK = 128 << 10;

  private InfoCommands() {}

  static void time(CommandContext c) {
    long nowMs = c.node().wallMs();
    c.out().array(2);
    c.out().bulk(Long.toString(nowMs / 1000));
    c.out().bulk(Long.toString(nowMs % 1000 * 1000));
  }

  static void info(CommandContext c) {
    RespArguments words = c.words();
    c.spend(LOOKUP_WORK);
    List<String> texts = new ArrayList<>();
    sections(c)
        .forEach(
            (title, lines) -> {
              boolean wanted = words.count() == 1;
              for (String name :
                  List.of(title.toLowerCase(Locale.ROOT), "all", "default", "everything")) {
                wanted |= IntStream.range(1, words.count()).anyMatch(word -> words.is(word, name));
              }
              if (wanted) {
                texts.add(
                    lines.stream()
                        .map(line -> line + "\r\n")
                        .collect(Collectors.joining("", "# " + title + "\r\n", "")));
              }
            });
    c.out().verbatim(String.join("\r\n", texts));
  }

  static void config(CommandContext c) {
    if (c.words().count() - 2 > MAX_PATTERNS) {
      throw new RespError("ERR CONFIG GET takes at most " + MAX_PATTERNS + " patterns in Baton");
    }
    Map<String, String> found = new TreeMap<>();
    for (int i = 2; i < c.words().count(); i++) {
      c.spend(LOOKUP_WORK);
      String asked = c.words().text(i);
      Glob pattern = new Glob(asked.toLowerCase(Locale.ROOT).getBytes(ISO_8859_1));
      c.node()
          .config()
          .forEach(
              (name, value) -> {
                if (pattern.matches(name.getBytes(ISO_8859_1))) {
                  found.put(name.equalsIgnoreCase(asked) ? asked : name, value);
                }
              });
    }
    c.out().map(found.size());
    found.forEach((name, value) -> List.of(name, value).forEach(c.out()::bulk));
  }

  static void commandInfo(CommandContext c, List<@Nullable RespCommand> commands) {
    RespWriter out = c.out();
    out.array(commands.size());
    for (RespCommand command : commands) {
      if (command == null) {
        out.nil();
        continue;
      }
      out.array(10);
      out.bulk(command.name());
      out.integer(command.arity());
      out.set(1);
      out.status(
          switch (command.kind()) {
            case WRITE -> "write";
            case READ -> "readonly";
            case WALK -> command.name().startsWith("flush") ? "write" : "readonly";
            default -> "fast";
          });
      out.integer(command.lastKey() == 0 ? 0 : 1);
      out.integer(command.lastKey());
      out.integer(command.keyStep());
      // Its categories, tips, key specifications and subcommands.
      IntStream.range(0, 4).forEach(unused -> out.set(0));
    }
  }

  static void commandDocs(CommandContext c, List<@Nullable RespCommand> commands) {
    c.out().map((int) commands.stream().filter(Objects::nonNull).count());
    for (RespCommand command : commands) {
      if (command != null) {
        c.out().bulk(command.name());
        c.out().map(2);
        List.of("summary", "See docs/redis.md in Baton's manual.", "group", "generic")
            .forEach(c.out()::bulk);
      }
    }
  }

  private static Map<String, List<String>> sections(CommandContext c) {
    Map<String, String> config = c.node().config();
    ToLongFunction<String> metrics = c.node().metrics();
    RespWorker worker = c.client().worker;
    long entries = metrics.applyAsLong("entries.count");
    Map<String, List<String>> sections = new LinkedHashMap<>();
    sections.put(
        "Server",
        List.of(
            "redis_version:" + REDIS_VERSION,
            "server_name:baton",
            "redis_mode:standalone",
            "process_id:" + ProcessHandle.current().pid(),
            "tcp_port:" + config.get("port"),
            "uptime_in_seconds:" + NANOSECONDS.toSeconds(worker.loop.nowNs())));
    sections.put(
        "Clients",
        List.of(
            "connected_clients:" + worker.connectionsOfNode(),
            "maxclients:" + config.get("maxclients"),
            "blocked_clients:0"));
    sections.put(
        "Memory",
        List.of(
            "used_memory:" + metrics.applyAsLong("data.used.bytes"),
            "maxmemory:" + config.get("maxmemory"),
            "maxmemory_policy:" + config.get("maxmemory-policy")));
    sections.put(
        "Persistence",
        List.of("loading:0", "aof_enabled:" + ("yes".equals(config.get("appendonly")) ? 1 : 0)));
    sections.put(
        "Stats",
        List.of(
            "expired_keys:" + metrics.applyAsLong("entries.expired"),
            "evicted_keys:" + metrics.applyAsLong("entries.evicted")));
    sections.put("Replication", List.of("role:master", "connected_slaves:0"));
    sections.put("Cluster", List.of("cluster_enabled:0"));
    sections.put("Keyspace", entries == 0 ? List.of() : List.of("db0:keys=" + entries));
    return sections;
  }
}
