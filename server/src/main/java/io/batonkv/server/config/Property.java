package io.batonkv.server.config;

import java.util.function.Function;

/**
 * One value from a file or the environment.
 *
 * @param origin where the user can find it, such as "node.properties line 3"
 */
public record Property(String key, String value, String origin) {
  /** Parses the value; a complaint from the parser gains the origin and the key. */
  public <T> T as(Function<String, T> parser) {
    try {
      return parser.apply(value);
    } catch (UsageException e) {
      throw new UsageException(origin + ": " + key + ": " + e.getMessage(), e);
    }
  }

  public UsageException refuse(String why) {
    return new UsageException(origin + ": " + why);
  }
}
