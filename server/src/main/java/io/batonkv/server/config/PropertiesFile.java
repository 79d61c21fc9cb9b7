package io.batonkv.server.config;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads Java properties in UTF-8 as people type them: with any line ending, keys in any letter
 * case, stray spaces, quoted values and comments after a value. {@link Properties} parses each
 * entry, one at a time so that each keeps its line number.
 */
public final class PropertiesFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final Pattern OUTER_SPACE = Pattern.compile("^[\\h\\f\\uFEFF]+|[\\h\\f]+$");
  private static final Pattern QUOTED = Pattern.compile("([\"'])(.*?)\\1(\\h+[#;].*)?");
  private static final Pattern COMMENT = Pattern.compile("(^|\\h)#.*");

  private PropertiesFile() {}

  /**
   * The settings in file order, by lower-case key.
   *
   * @param role what the file is to the user, such as "config file"
   */
  public static Map<String, Property> read(String role, Path file) {
    List<String> lines = UserFiles.readText(role, file, MAX_BYTES).lines().toList();
    Map<String, Property> settings = new LinkedHashMap<>();
    int next = 0;
    while (next < lines.size()) {
      String entry = trim(lines.get(next++));
      String origin = file + " line " + next;
      if (entry.indexOf('\0') >= 0) {
        throw new UsageException(origin + ": this is not text: save the " + role + " as UTF-8");
      }
      if (entry.isEmpty() || "#!;".indexOf(entry.charAt(0)) >= 0) {
        continue;
      }
      while (isContinued(entry) && next < lines.size()) {
        entry = entry.substring(0, entry.length() - 1) + trim(lines.get(next++));
      }
      Property property = parse(entry, origin);
      Property earlier = settings.putIfAbsent(property.key(), property);
      if (earlier != null && !earlier.value().equals(property.value())) {
        throw property.refuse(
            "its key has another value at " + earlier.origin() + ": keep one of them");
      }
    }
    return settings;
  }

  private static boolean isContinued(String line) {
    int end = line.length();
    while (end > 0 && line.charAt(end - 1) == '\\') {
      end--;
    }
    return (line.length() - end) % 2 == 1;
  }

  private static Property parse(String entry, String origin) {
    Properties parsed = new Properties();
    try {
      parsed.load(new StringReader(entry));
    } catch (IOException | IllegalArgumentException e) {
      throw new UsageException(origin + ": a backslash starts an escape: write \\\\ for one", e);
    }
    String key = parsed.stringPropertyNames().stream().findFirst().orElse("");
    if (key.isEmpty() || key.equals(entry)) {
      // The line is not quoted, since this may be the secret file, given to the wrong flag.
      throw new UsageException(origin + ": expected key=value");
    }
    return new Property(
        trim(key).toLowerCase(Locale.ROOT), bare(parsed.getProperty(key, "")), origin);
  }

  private static String bare(String value) {
    Matcher quoted = QUOTED.matcher(trim(value));
    return quoted.matches() ? quoted.group(2) : trim(COMMENT.matcher(value).replaceFirst(""));
  }

  private static String trim(String text) {
    return OUTER_SPACE.matcher(text).replaceAll("");
  }
}
