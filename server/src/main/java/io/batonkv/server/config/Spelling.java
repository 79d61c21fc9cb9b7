package io.batonkv.server.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds the word that a user probably meant. */
public final class Spelling {
  private Spelling() {}

  /** The first of the candidates, which must not be empty, that the fewest edits reach. */
  public static String nearest(String word, Collection<String> candidates) {
    return candidates.stream()
        .min(Comparator.comparingInt(candidate -> edits(word, candidate)))
        .orElseThrow();
  }

  /** How many letters must be added, removed or changed. */
  public static int edits(String from, String to) {
    return LevenshteinDistance.getDefaultInstance().apply(from, to);
  }

  /** A choice as users write it: {@code ONE_WAY} is one-way. */
  public static String of(Object choice) {
    return choice.toString().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The choice that the user has written, in any letter case. */
  public static <T> T choose(String text, List<T> choices) {
    List<String> names = choices.stream().map(Spelling::of).toList();
    int index = names.indexOf(text.strip().toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw new UsageException("'" + text + "' is not one of " + String.join(", ", names));
    }
    return choices.get(index);
  }
}
