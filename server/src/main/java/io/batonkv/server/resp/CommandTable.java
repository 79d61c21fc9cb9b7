package io.batonkv.server.resp;

import static io.batonkv.server.resp.RespArguments.QUOTED_BYTES;
import static io.batonkv.server.resp.RespCommand.Reads.NOTHING;
import static io.batonkv.server.resp.RespCommand.Reads.PRESENCE;
import static io.batonkv.server.resp.RespCommand.Reads.VALUE;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every command that the port has, and those that it knows it lacks. */
final class CommandTable {

  private static final int ALL = -1;

  private static final Map<String, RespCommand> COMMANDS = new LinkedHashMap<>();

  /** By command, what Baton would need for it. */
  private static final Map<String, String> LACKING = new HashMap<>();

  static {
    read("get", 2, 1, VALUE, StringCommands::get);
    read("mget", -2, ALL, VALUE, StringCommands::mget);
    read("strlen", 2, 1, VALUE, StringCommands::strlen);
    read("getrange", 4, 1, VALUE, StringCommands::getrange);
    read("substr", 4, 1, VALUE, StringCommands::getrange);
    write("set", -3, 1, VALUE, StringCommands::set);
    write("setnx", 3, 1, PRESENCE, StringCommands::msetnx);
    write("setex", 4, 1, NOTHING, c -> StringCommands.setex(c, ExpiryUnit.EX));
    write("psetex", 4, 1, NOTHING, c -> StringCommands.setex(c, ExpiryUnit.PX));
    write("getset", 3, 1, VALUE, StringCommands::getset);
    write("getdel", 2, 1, VALUE, StringCommands::getdel);
    write("getex", -2, 1, VALUE, StringCommands::getex);
    add(new RespCommand("mset", -3, RespCommand.Kind.WRITE, ALL, 2, NOTHING, StringCommands::mset));
    add(
        new RespCommand(
            "msetnx", -3, RespCommand.Kind.WRITE, ALL, 2, PRESENCE, StringCommands::msetnx));
    write("delifeq", 3, 1, VALUE, StringCommands::delifeq);
    write("incr", 2, 1, VALUE, c -> StringCommands.increment(c, 1));
    write("decr", 2, 1, VALUE, c -> StringCommands.increment(c, -1));
    write("incrby", 3, 1, VALUE, c -> StringCommands.increment(c, c.words().integer(2)));
    write("decrby", 3, 1, VALUE, StringCommands::decrby);
    write("incrbyfloat", 3, 1, VALUE, StringCommands::incrbyfloat);
    write("append", 3, 1, VALUE, StringCommands::append);
    write("setrange", 4, 1, VALUE, StringCommands::setrange);

    read("exists", -2, ALL, PRESENCE, KeyCommands::exists);
    read("touch", -2, ALL, PRESENCE, KeyCommands::exists);
    read("type", 2, 1, PRESENCE, KeyCommands::type);
    read("ttl", 2, 1, PRESENCE, c -> KeyCommands.ttl(c, ExpiryUnit.EX));
    read("pttl", 2, 1, PRESENCE, c -> KeyCommands.ttl(c, ExpiryUnit.PX));
    read("expiretime", 2, 1, PRESENCE, c -> KeyCommands.ttl(c, ExpiryUnit.EXAT));
    read("pexpiretime", 2, 1, PRESENCE, c -> KeyCommands.ttl(c, ExpiryUnit.PXAT));
    write("del", -2, ALL, PRESENCE, KeyCommands::del);
    write("unlink", -2, ALL, PRESENCE, KeyCommands::del);
    write("rename", 3, 2, VALUE, KeyCommands::rename);
    write("renamenx", 3, 2, VALUE, KeyCommands::renamenx);
    write("copy", -3, 2, VALUE, KeyCommands::copy);
    write("expire", -3, 1, VALUE, c -> KeyCommands.expire(c, ExpiryUnit.EX));
    write("pexpire", -3, 1, VALUE, c -> KeyCommands.expire(c, ExpiryUnit.PX));
    write("expireat", -3, 1, VALUE, c -> KeyCommands.expire(c, ExpiryUnit.EXAT));
    write("pexpireat", -3, 1, VALUE, c -> KeyCommands.expire(c, ExpiryUnit.PXAT));
    write("persist", 2, 1, VALUE, KeyCommands::persist);

    keyless("scan", -2, RespCommand.Kind.WALK, CommandTable::noBody);
    keyless("keys", 2, RespCommand.Kind.WALK, CommandTable::noBody);
    keyless("dbsize", 1, RespCommand.Kind.WALK, CommandTable::noBody);
    keyless("flushdb", -1, RespCommand.Kind.WALK, CommandTable::noBody);
    keyless("flushall", -1, RespCommand.Kind.WALK, CommandTable::noBody);

    keyless("multi", 1, RespCommand.Kind.CONTROL, ConnectionCommands::multi);
    keyless("exec", 1, RespCommand.Kind.CONTROL, CommandTable::noBody);
    keyless("discard", 1, RespCommand.Kind.CONTROL, ConnectionCommands::discard);
    add(
        new RespCommand(
            "watch", -2, RespCommand.Kind.WATCH, ALL, 1, PRESENCE, ConnectionCommands::watch));
    local("unwatch", 1, ConnectionCommands::unwatch);

    keyless("hello", -1, RespCommand.Kind.LOGIN, ConnectionCommands::hello);
    keyless("auth", -2, RespCommand.Kind.LOGIN, ConnectionCommands::auth);
    keyless("reset", 1, RespCommand.Kind.CONTROL, ConnectionCommands::reset);
    keyless("quit", -1, RespCommand.Kind.CONTROL, ConnectionCommands::quit);
    local("ping", -1, ConnectionCommands::ping);
    local("echo", 2, c -> c.out().bulk(c.words().bytes(1)));
    local("select", 2, ConnectionCommands::select);
    local("client", -2, CommandTable::noBody);
    local("client|id", 2, c -> c.out().integer(c.client().id));
    local("client|getname", 2, ConnectionCommands::getName);
    local("client|setname", 3, ConnectionCommands::setName);
    local("client|setinfo", 4, ConnectionCommands::setInfo);
    local("client|info", 2, ConnectionCommands::describe);
    local("client|list", 2, ConnectionCommands::describe);
    local("client|no-evict", 3, ConnectionCommands::ignoreSwitch);
    local("client|no-touch", 3, ConnectionCommands::ignoreSwitch);
    local("client|capa", -3, c -> c.out().ok());
    local("client|help", 2, CommandTable::help);

    local("time", 1, InfoCommands::time);
    local("info", -1, InfoCommands::info);
    local("config", -2, CommandTable::noBody);
    local("config|get", -3, InfoCommands::config);
    local("config|help", 2, CommandTable::help);
    local("command", -1, c -> InfoCommands.commandInfo(c, topLevel()));
    local("command|info", -2, c -> InfoCommands.commandInfo(c, named(c.words())));
    local("command|docs", -2, c -> InfoCommands.commandDocs(c, named(c.words())));
    local("command|count", 2, c -> c.out().integer(topLevel().size()));
    local("command|list", 2, CommandTable::list);
    local("command|help", 2, CommandTable::help);

    lack(
        "hashes",
        "hdel hexists hexpire hexpireat hexpiretime hget hgetall hgetdel hgetex hincrby hincrbyfloat hkeys hlen hmget hmset hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hscan hset hsetex hsetnx hstrlen httl hvals");
    lack(
        "lists",
        "blmove blmpop blpop brpop brpoplpush lindex linsert llen lmove lmpop lpop lpos lpush lpushx lrange lrem lset ltrim rpop rpoplpush rpush rpushx sort sort_ro");
    lack(
        "sets",
        "sadd scard sdiff sdiffstore sinter sintercard sinterstore sismember smembers smismember smove spop srandmember srem sscan sunion sunionstore");
    lack(
        "sorted sets",
        "bzmpop bzpopmax bzpopmin zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore zrangestore zrank zrem zremrangebylex zremrangebyrank zremrangebyscore zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion zunionstore");
    lack(
        "streams",
        "xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup xrevrange xsetid xtrim");
    lack(
        "geospatial indexes",
        "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore");
    lack("bitmaps", "bitcount bitfield bitfield_ro bitop bitpos getbit setbit");
    lack("HyperLogLogs", "pfadd pfcount pfmerge");
    lack("scripts", "eval eval_ro evalsha evalsha_ro fcall fcall_ro function script");
    lack(
        "pub/sub",
        "psubscribe publish pubsub punsubscribe spublish ssubscribe subscribe sunsubscribe unsubscribe");
    lack("more than one database", "move swapdb");
    lack(
        "this command",
        "acl bgrewriteaof bgsave commandlog debug dump failover lastsave latency lcs memory migrate module monitor msetex object psync randomkey replicaof restore role save shutdown slaveof slowlog sync wait waitaof");
  }

  private CommandTable() {}

  /** Throws unless there is such a command, and it takes so many words. */
  static RespCommand find(RespArguments words) {
    String name = nameIn(words, 0);
    RespCommand command = name.contains("|") ? null : COMMANDS.get(name);
    if (command == null) {
      throw unknown(name, words);
    } else if (words.count() > 1 && COMMANDS.containsKey(name + "|help")) {
      command = COMMANDS.get(name + "|" + nameIn(words, 1));
      if (command == null) {
        throw new RespError(
            "ERR unknown subcommand '%s'. Try %s HELP."
                .formatted(words.quote(1), name.toUpperCase(Locale.ROOT)));
      }
    }
    if (!command.takes(words.count())) {
      throw RespError.arity(command.name());
    }
    return command;
  }

  private static String nameIn(RespArguments words, int word) {
    return words.length(word) > QUOTED_BYTES ? "" : words.text(word).toLowerCase(Locale.ROOT);
  }

  private static RespError unknown(String name, RespArguments words) {
    if (name.equals("cluster") || name.equals("readonly") || name.equals("readwrite")) {
      return new RespError("ERR This instance has cluster support disabled");
    }
    String start = "ERR unknown command '" + words.quote(0) + "'";
    String lacking = LACKING.get(name);
    // Valkey quotes the arguments too, but those may be a value or a password.
    return new RespError(lacking == null ? start : start + ": Baton does not have " + lacking);
  }

  private static List<@Nullable RespCommand> topLevel() {
    List<@Nullable RespCommand> commands = new ArrayList<>();
    COMMANDS.values().stream().filter(each -> !each.name().contains("|")).forEach(commands::add);
    return commands;
  }

  /** Those that follow the subcommand, with null for one that is unknown, or else all. */
  private static List<@Nullable RespCommand> named(RespArguments words) {
    List<@Nullable RespCommand> commands = new ArrayList<>();
    for (int i = 2; i < words.count(); i++) {
      commands.add(COMMANDS.get(nameIn(words, i)));
    }
    return commands.isEmpty() ? topLevel() : commands;
  }

  /**
   * Of the commands that need a subcommand, and those that the {@link CommandOrder} runs itself.
   */
  private static void noBody(CommandContext c) {
    throw new AssertionError(c.name() + " has no body");
  }

  private static void list(CommandContext c) {
    c.out().array(COMMANDS.size());
    COMMANDS.keySet().forEach(c.out()::bulk);
  }

  private static void help(CommandContext c) {
    String prefix = nameIn(c.words(), 0) + "|";
    List<String> names =
        COMMANDS.keySet().stream().filter(name -> name.startsWith(prefix)).toList();
    c.out().array(names.size());
    names.forEach(name -> c.out().status(name.replace('|', ' ').toUpperCase(Locale.ROOT)));
  }

  private static void read(
      String name, int arity, int lastKey, RespCommand.Reads reads, Consumer<CommandContext> body) {
    add(new RespCommand(name, arity, RespCommand.Kind.READ, lastKey, 1, reads, body));
  }

  private static void write(
      String name, int arity, int lastKey, RespCommand.Reads reads, Consumer<CommandContext> body) {
    add(new RespCommand(name, arity, RespCommand.Kind.WRITE, lastKey, 1, reads, body));
  }

  private static void local(String name, int arity, Consumer<CommandContext> body) {
    keyless(name, arity, RespCommand.Kind.LOCAL, body);
  }

  private static void keyless(
      String name, int arity, RespCommand.Kind kind, Consumer<CommandContext> body) {
    add(new RespCommand(name, arity, kind, 0, 0, NOTHING, body));
  }

  private static void add(RespCommand command) {
    COMMANDS.put(command.name(), command);
  }

  private static void lack(String what, String names) {
    Stream.of(names.split(" ", -1)).forEach(name -> LACKING.put(name, what));
  }
}
