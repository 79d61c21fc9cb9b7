package io.batonkv.server.config;

import java.util.Collection;
import java.util.function.Function;

/**
 * One value from a file or the environment.
 *
 * @param origin where the user can find it, such as "node.properties line 3"
 */
public record Property(String key, String value, String origin) {
  private static final int MAX_SLIPS = 3;

  /** Parses the value; a complaint from the parser gains the origin and the key. */
  public <T> T as(Function<String, T> parser) {
    try {
      return parser.apply(value);
    } catch (UsageException e) {
      throw new UsageException(origin + ": " + key + ": " + e.getMessage(), e);
    }
  }

  /** Quotes the key only if it is a slip of the pen: any other text may be a misplaced secret. */
  public UsageException refuseKey(Collection<String> known) {
    String plain = key.replace('_', '-').replaceFirst("^--", "");
    String nearest = Spelling.nearest(plain, known);
    String quoted = Spelling.edits(plain, nearest) <= MAX_SLIPS ? " '" + key + "'" : "";
    return refuse("unknown key" + quoted + "; the nearest is " + nearest);
  }

  @Override
  public String toString() {
    return "Property[" + origin + "]";
  }

  public UsageException refuse(String why) {
    return new UsageException(origin + ": " + why);
  }
}
