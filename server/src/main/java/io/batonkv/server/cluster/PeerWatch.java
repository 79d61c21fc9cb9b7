package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.PeerReport.Condition;
import io.batonkv.transport.link.AsyncSteps;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What a member knows of the others, from its own calls and from their {@link PeerReport}s. Voters
 * call every member in each round. So does any member that has no lease, since then the voters may
 * be the ones that are missing. A member that has lost its disk hears of its cluster by these
 * calls.
 *
 * <p>Silence is counted in rounds, so a node that was paused does not blame the others. Nothing
 * here is a proof: it decides when and whether to act, and leases make the act safe.
 */
final class PeerWatch implements FailureDetector.Witnesses {
  static final int ROUNDS_PER_LEASE = 4;

  /** A link is broken once its calls have had no answer for so many rounds. */
  private static final int ROUNDS_UNTIL_BROKEN = 3;

  /** One call may fail early just because a silent link was given up while it was under way. */
  private static final int REFUSALS_OF_THE_DEAD = 2;

  /** This node's calls to one member. */
  private static final class Calls {
    long answeredInRound;
    long refusedInRound;

    /** For so many rounds in a row the call has failed at once. */
    int refusals;

    /** Some call has been answered, or has failed. */
    boolean concluded;
  }

  private record Heard(PeerReport report, long atNs) {}

  private final ControlContext context;
  private final Member self;
  private final Stamps stamps;
  private final Vitals vitals;
  private final Supplier<ClusterMap> map;
  private final Runnable onOlderCopy;
  private final long roundNs;
  private final Map<Long, Calls> calls = new HashMap<>();
  private final Map<Long, Heard> heard = new HashMap<>();
  private long round;
  private Directory directory;

  /** What peers have said of this node's directory. */
  private enum Directory {
    UNCHECKED,
    CURRENT,
    OLDER_COPY
  }

  PeerWatch(
      ControlContext context,
      Member self,
      Stamps stamps,
      Vitals vitals,
      Supplier<ClusterMap> map,
      Runnable onOlderCopy) {
    this.context = context;
    this.self = self;
    this.stamps = stamps;
    this.vitals = vitals;
    this.map = map;
    this.onOlderCopy = onOlderCopy;
    roundNs = self.leaseNs() / ROUNDS_PER_LEASE;
    // Only a founder begins with a map that names this very start, and nobody has seen it before.
    Member listed = map.get().member(self.id());
    boolean founder = listed != null && listed.incarnation() == self.incarnation();
    directory = founder ? Directory.CURRENT : Directory.UNCHECKED;
  }

  Condition condition() {
    if (directory != Directory.CURRENT) {
      return Condition.UNCHECKED;
    }
    return vitals.trouble().isPresent() ? Condition.STALLED : Condition.WELL;
  }

  /** Begins the next round. */
  void callAll(boolean leased) {
    round++;
    Member listed = map.get().member(self.id());
    boolean calling = !leased || (listed != null && listed.voter());
    calls.keySet().removeIf(node -> !calling || !isCalled(map.get().member(node)));
    heard.keySet().removeIf(node -> map.get().member(node) == null);
    for (Member member : map.get().members()) {
      if (calling && isCalled(member)) {
        call(member.id());
      }
    }
  }

  /** Takes a peer's call, and returns the reply. */
  byte[] answer(PeerReport report) {
    take(report);
    return reportFor(report.from()).encode();
  }

  /**
   * Trusts the directory once every member has had its chance to object, and enough have not. Until
   * then the node's votes and its log might be ones that it has since gone past.
   *
   * @param led a majority of the voters has a leader without this node, and it has answered
   */
  void checkDirectory(boolean led) {
    if (directory != Directory.UNCHECKED
        || round == 0
        || (round <= ROUNDS_PER_LEASE && !calls.values().stream().allMatch(to -> to.concluded))) {
      return;
    }
    Set<Long> voters = VoterPlanner.of(map.get());
    // After a stop in the middle of a change, the saved map's voters may be gone and Ratis's not.
    if (mostHaveAnswered(voters)
        || mostHaveAnswered(context.register().voters())
        || (led && voters.stream().anyMatch(heard::containsKey))) {
      directory = Directory.CURRENT;
      stamps.allowRise();
      stamps.save(map.get());
    }
  }

  private boolean mostHaveAnswered(Set<Long> voters) {
    return voters.stream().filter(id -> id == self.id() || heard.containsKey(id)).count()
        > voters.size() / 2;
  }

  @Override
  public boolean isRefusing(long node) {
    Calls to = calls.get(node);
    return to != null && to.refusals >= REFUSALS_OF_THE_DEAD;
  }

  @Override
  public boolean isStalled(long node) {
    return conditionOf(node) == Condition.STALLED;
  }

  @Override
  public long silenceNs(long node) {
    LongStream.Builder silences = LongStream.builder();
    for (long voter : VoterPlanner.of(map.get())) {
      PeerReport report = recentReportOf(voter);
      if (voter != node && (voter == self.id() || report != null)) {
        silences.add(report == null ? ownSilenceNs(node) : report.silenceNs(node));
      }
    }
    long[] sorted = silences.build().sorted().toArray();
    return sorted.length == 0 ? 0 : sorted[(sorted.length - 1) / 2];
  }

  /**
   * Whether this node should start an election, since most voters find the leader dead, out of
   * reach or stalled. Of the voters that could elect another, only the lowest does.
   */
  boolean shouldReplace(long leader) {
    Member member = map.get().member(leader);
    if (member == null || leader == self.id()) {
      return false;
    }
    long silenceNs = silenceNs(leader);
    if (!isStalled(leader)
        && !(isRefusing(leader) && silenceNs > 0)
        && silenceNs < FailureDetector.LEASES_UNTIL_UNREACHABLE * member.leaseNs()) {
      return false;
    }
    Set<Long> voters = VoterPlanner.of(map.get());
    List<Long> well =
        voters.stream()
            .filter(id -> id != leader && conditionOf(id) == Condition.WELL)
            .sorted()
            .toList();
    return well.size() > voters.size() / 2 && well.get(0) == self.id();
  }

  /** A voter that has fewer broken links than this node, or {@link Member#NONE}. */
  long betterConnectedVoter() {
    int own = brokenLinks();
    return map.get().members().stream()
        .filter(member -> member.id() != self.id() && member.voter() && member.isWilling())
        .filter(member -> conditionOf(member.id()) == Condition.WELL)
        .map(member -> requireNonNull(heard.get(member.id())).report)
        .filter(report -> report.brokenLinks() < own)
        .min(Comparator.comparingInt(PeerReport::brokenLinks))
        .map(PeerReport::from)
        .orElse(Member.NONE);
  }

  /** The address of a member that is down and being removed may be free for another store. */
  private boolean isCalled(@Nullable Member member) {
    return member != null && member.id() != self.id() && (member.isAlive() || !member.draining());
  }

  private void call(long node) {
    long madeInRound = round;
    long madeAtNs = context.loop().nowNs();
    Calls to = calls.computeIfAbsent(node, key -> new Calls());
    if (to.answeredInRound == 0) {
      to.answeredInRound = round;
    }
    if (to.refusedInRound != round - 1) {
      to.refusals = 0;
    }
    AsyncSteps.whenDone(
        context.transport().call(node, reportFor(node).encode()),
        bytes -> onReply(to, bytes),
        failure -> {
          to.concluded = true;
          // A round may be long on a busy host, and a time-out is no refusal.
          if (madeInRound == round && context.loop().nowNs() - madeAtNs < roundNs) {
            to.refusedInRound = round;
            to.refusals++;
          }
        });
  }

  private void onReply(Calls to, byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    try {
      if (ControlTopic.of(in) == ControlTopic.REPORT) {
        take(PeerReport.decode(in));
        to.answeredInRound = round;
        to.refusals = 0;
      }
    } catch (ProtocolException e) {
      // A reply that cannot be read counts as none.
    }
    to.concluded = true;
  }

  private void take(PeerReport report) {
    if (report.yourStamp() > stamps.of(self.id()) && directory != Directory.OLDER_COPY) {
      directory = Directory.OLDER_COPY;
      onOlderCopy.run();
    } else if (directory == Directory.CURRENT) {
      stamps.allowRise();
    }
    stamps.note(report.from(), report.stamp());
    heard.put(report.from(), new Heard(report, context.loop().nowNs()));
  }

  private PeerReport reportFor(long node) {
    Map<Long, Long> silencesNs = new HashMap<>();
    for (long other : calls.keySet()) {
      if (isBroken(ownSilenceNs(other)) || isRefusing(other)) {
        silencesNs.put(other, ownSilenceNs(other));
      }
    }
    return new PeerReport(
        self.id(), condition(), stamps.of(self.id()), stamps.of(node), brokenLinks(), silencesNs);
  }

  private int brokenLinks() {
    int count = 0;
    for (Member member : map.get().members()) {
      PeerReport report = recentReportOf(member.id());
      boolean broken =
          isBroken(ownSilenceNs(member.id()))
              || (report != null && report.silenceNs(self.id()) > 0);
      count += member.isAlive() && broken ? 1 : 0;
    }
    return count;
  }

  private boolean isBroken(long silenceNs) {
    return silenceNs >= ROUNDS_UNTIL_BROKEN * roundNs;
  }

  private long ownSilenceNs(long node) {
    Calls to = calls.get(node);
    return to == null ? 0 : (round - to.answeredInRound) * roundNs;
  }

  private @Nullable Condition conditionOf(long node) {
    PeerReport report = recentReportOf(node);
    return node == self.id() ? condition() : report == null ? null : report.condition();
  }

  private @Nullable PeerReport recentReportOf(long node) {
    Heard last = heard.get(node);
    return last != null && context.loop().nowNs() - last.atNs < self.leaseNs() ? last.report : null;
  }
}
