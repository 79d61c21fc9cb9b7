package io.batonkv.protocol.map;

import java.util.Collections;
import java.util.List;

/**
 * What the node at one of a user's addresses said of itself. Clients, operators' commands and
 * joining nodes all use {@link #choose} to decide which store a list of addresses means.
 */
public record SeedAnswer(String seed, Roster roster) {
  /**
   * The first answer of the one store that is left when the displaced nodes are set aside.
   *
   * @throws DifferentStoresException if there are several stores, and it names two
   */
  public static SeedAnswer choose(List<SeedAnswer> answers) throws DifferentStoresException {
    List<SeedAnswer> standing =
        answers.stream().filter(each -> answers.stream().noneMatch(each::isDisplacedBy)).toList();
    List<SeedAnswer> rivals = standing.isEmpty() ? answers : standing;
    SeedAnswer first = rivals.get(0);
    for (SeedAnswer other : rivals) {
      if (!other.isOfSameStore(first)) {
        throw new DifferentStoresException(first, other);
      }
    }
    return first;
  }

  public boolean isOfSameStore(SeedAnswer other) {
    return roster.store() == other.roster.store();
  }

  /**
   * Whether another cluster has a member at this node's address. Then this node is most likely that
   * member with an empty disk, and what it says of any key is worthless.
   */
  public boolean isDisplacedBy(SeedAnswer other) {
    // A node that is alone gives its own address, which may be spelt otherwise than the seed.
    return !isOfSameStore(other)
        && other.roster.hasSeveralMembers()
        && (other.roster.counts(seed)
            || (!roster.hasSeveralMembers()
                && !Collections.disjoint(roster.addressHashes(), other.roster.addressHashes())));
  }

  @Override
  public String toString() {
    return roster.hasSeveralMembers()
        ? "cluster " + Member.nameOf(roster.store()) + " at " + seed
        : "the lone node at " + seed;
  }
}
