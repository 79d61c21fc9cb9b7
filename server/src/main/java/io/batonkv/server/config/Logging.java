package io.batonkv.server.config;

/**
 * Sets up slf4j-simple for a command. It is done here and not in a resource so that an application
 * which embeds Baton keeps its own logging. A {@code -D} flag from the user wins.
 */
public final class Logging {
  private static final String PREFIX = "org.slf4j.simpleLogger.";

  private Logging() {}

  /** For commands that end by themselves: warnings only. Call before the first logger exists. */
  public static void quiet() {
    configure("warn");
  }

  /** For a node: Baton's own events too, with the time. Call before the first logger exists. */
  public static void forNode() {
    set("showDateTime", "true");
    set("dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    configure("info");
  }

  /** Whether the user asked for detail, and so for stack traces. */
  static boolean isVerbose() {
    String level = System.getProperty(PREFIX + "defaultLogLevel", "");
    return level.equalsIgnoreCase("debug") || level.equalsIgnoreCase("trace");
  }

  private static void configure(String level) {
    set("logFile", "System.err");
    set("showThreadName", "false");
    set("showShortLogName", "true");
    if (!isVerbose()) {
      set("defaultLogLevel", level);
      // These libraries log routine calls, and what goes wrong in them reaches Baton as an
      // exception.
      set("log.com.ibm.disni", "off");
      set("log.net.openhft", "error");
      set("log.chronicle", "error");
      // Ratis prints a stack trace for each peer that is down. What is fatal reaches the node
      // anyway.
      set("log.org.apache.ratis", "off");
    }
  }

  private static void set(String name, String value) {
    System.getProperties().putIfAbsent(PREFIX + name, value);
  }
}
