package io.batonkv.server.persist;

import io.batonkv.server.log.Disk;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A journal's file, as its name tells. A draft's extension ends in {@link Draft#SUFFIX}. */
public record JournalFile(String name, int journal, int number, String extension) {
  /** Earlier releases left a table file at a clean stop. A start deletes it unread. */
  private static final Pattern NAME =
      Pattern.compile(
          "journal-(\\d{1,9})\\.([01]\\d{9})\\.((?:log|snapshot|free|table)(?:\\.tmp)?)");

  /** Every journal's files. Other names are not the node's, and are left alone. */
  public static List<JournalFile> list(Disk disk) throws IOException {
    return disk.names().stream()
        .map(NAME::matcher)
        .filter(Matcher::matches)
        .map(
            name ->
                new JournalFile(
                    name.group(),
                    Integer.parseInt(name.group(1)),
                    Integer.parseInt(name.group(2)),
                    name.group(3)))
        .toList();
  }
}
