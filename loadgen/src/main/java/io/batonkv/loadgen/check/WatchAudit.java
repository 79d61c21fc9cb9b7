package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Compares the changes that a watch gave for a ledger with the calls that were made on it. */
final class WatchAudit {
  private final List<LedgerAccess> changes;

  /** For each put that the watch gave, its version, and the value that it replaced. */
  private final Map<LedgerAccess, Long> versions = new HashMap<>();

  private final Map<LedgerAccess, LedgerValue> replaced = new HashMap<>();

  /** The values that the watch said were deleted. */
  private final Set<LedgerAccess> deleted = new HashSet<>();

  private final List<String> problems = new ArrayList<>();

  private WatchAudit(List<LedgerAccess> changes) {
    this.changes = changes;
  }

  /** The watch must have caught up with the history. Returns the first thing that is wrong. */
  static Optional<String> judge(List<LedgerAccess> changes, List<LedgerCall> history) {
    WatchAudit audit = new WatchAudit(changes);
    audit.follow(history.stream().filter(LedgerCall::mayBeDone).toList());
    history.forEach(audit::compare);
    return audit.problems.stream().findFirst();
  }

  private void follow(List<LedgerCall> possible) {
    Set<LedgerAccess> puts = new HashSet<>();
    Set<LedgerAccess> deletes = new HashSet<>();
    for (LedgerCall call : possible) {
      for (LedgerAccess write : call.writes()) {
        if (write.value().isAbsent()) {
          deletes.add(deletedBy(call, write.key()));
        } else {
          puts.add(write.withoutVersion());
        }
      }
    }
    Map<LedgerKey, LedgerAccess> latest = new HashMap<>();
    for (LedgerAccess change : changes) {
      LedgerAccess before = latest.getOrDefault(change.key(), LedgerAccess.of(change.key(), null));
      latest.put(change.key(), change);
      if (change.version() <= before.version() || versions.containsKey(change.withoutVersion())) {
        complain(change, "repeated, or gave out of order,", "");
      } else if (change.value().isAbsent()) {
        deleted.add(before.withoutVersion());
        if (!deletes.contains(before.withoutVersion())) {
          complain(change, "gave", " after " + before + ", which no call can have deleted");
        }
      } else {
        versions.put(change.withoutVersion(), change.version());
        replaced.put(change.withoutVersion(), before.value());
        if (!puts.contains(change.withoutVersion())) {
          complain(change, "gave", ", which no call can have committed");
        }
      }
    }
  }

  private void compare(LedgerCall call) {
    // One change of a transaction shows that it committed, and so that the others are due.
    if (!call.isDone()
        && call.writes().stream()
            .noneMatch(write -> versions.containsKey(write.withoutVersion()))) {
      return;
    }
    String ofCall = ", of this call:\n" + call;
    for (LedgerAccess access :
        Stream.concat(call.writes().stream(), call.reads().stream()).toList()) {
      Long version = versions.get(access.withoutVersion());
      if (version == null && !access.value().isAbsent()) {
        complain(access, "missed", ofCall);
      } else if (version != null && access.version() != 0 && access.version() != version) {
        complain(access, "gave another version than " + access.version() + " for", ofCall);
      }
    }
    for (LedgerAccess write : call.writes()) {
      LedgerValue read = call.read(write.key());
      if (write.value().isAbsent()) {
        if (!deleted.contains(deletedBy(call, write.key()))) {
          complain(write, "missed", ofCall);
        }
      } else if (read != null && !read.equals(replaced.get(write.withoutVersion()))) {
        complain(write, "did not give what was read just before", ofCall);
      }
    }
  }

  /** A call deletes only what it has read. */
  private static LedgerAccess deletedBy(LedgerCall call, LedgerKey key) {
    return new LedgerAccess(key, requireNonNull(call.read(key)), 0);
  }

  private void complain(LedgerAccess change, String verb, String rest) {
    if (problems.isEmpty()) {
      String given =
          changes.stream()
              .filter(each -> each.key().equals(change.key()))
              .map(each -> each.value().stamp())
              .collect(joining(" "));
      problems.add(
          "The watch of "
              + change.key()
              + " is wrong. It "
              + verb
              + " "
              + change
              + rest
              + "\nIts changes of that key were: "
              + given);
    }
  }
}
