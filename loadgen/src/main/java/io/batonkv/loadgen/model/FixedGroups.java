package io.batonkv.loadgen.model;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The baseline to compare turns with, after ScaleRPC: links form groups in the order in which they
 * connect, and each group in rotation may post for one slice, whether or not it has anything to.
 *
 * <p>All gates read one virtual clock, so a switch costs no message and is never late. That is
 * generous, and possible only in the model. Use one for each node, and a node that does not
 * schedule.
 */
public final class FixedGroups {
  public static final int SCALERPC_GROUP_SIZE = 40;
  public static final long SCALERPC_SLICE_NS = 100_000;

  private static final long NOT_WAITING = -1;

  private final Loop loop;
  private final int groupSize;
  private final long sliceNs;

  private final List<Member> members = new ArrayList<>();
  private final Timer sliceEnd = new Timer(this::rotate);
  private int current;
  private long sliceStartNs;

  public FixedGroups(Loop loop, int groupSize, long sliceNs) {
    this.loop = loop;
    this.groupSize = groupSize;
    this.sliceNs = sliceNs;
  }

  /** For any number of links, which report to this observer. */
  public Gate.Factory gates(TurnObserver observer) {
    return (sameLoop, channel, onOpen) -> open(channel, onOpen, observer);
  }

  private Gate open(Channel channel, Runnable onOpen, TurnObserver observer) {
    Gate ungated = Sender.ignoringTurns(observer).open(loop, channel, onOpen);
    Member member = new Member(members.size() / groupSize, ungated, onOpen, observer);
    members.add(member);
    if (member.group > 0 && !sliceEnd.isScheduled()) {
      observer.onWindow(loop.nowNs(), groupSize);
      beginSlice();
    }
    return member;
  }

  private void rotate() {
    forCurrentGroup(Member::endTurn);
    current = (current + 1) * groupSize < members.size() ? current + 1 : 0;
    beginSlice();
    forCurrentGroup(Member::beginTurn);
  }

  private void beginSlice() {
    sliceStartNs = loop.nowNs();
    loop.schedule(sliceEnd, sliceStartNs + sliceNs);
  }

  private void forCurrentGroup(Consumer<Member> action) {
    int end = Math.min(members.size(), (current + 1) * groupSize);
    for (int i = current * groupSize; i < end; i++) {
      action.accept(members.get(i));
    }
  }

  private final class Member implements Gate {
    private final int group;

    /** Tells the observer of the link's posts, as it does with any other schedule. */
    private final Gate ungated;

    private final Runnable onOpen;
    private final TurnObserver observer;
    private long waitingSinceNs = NOT_WAITING;
    private long waitedNs;
    private int ops;

    Member(int group, Gate ungated, Runnable onOpen, TurnObserver observer) {
      this.group = group;
      this.ungated = ungated;
      this.onOpen = onOpen;
      this.observer = observer;
    }

    @Override
    public boolean admits(long nowNs, int backlog) {
      if (group != current && waitingSinceNs == NOT_WAITING) {
        waitingSinceNs = nowNs;
      }
      return group == current;
    }

    @Override
    public void onPosted(Post post, long nowNs) {
      ops++;
      ungated.onPosted(post, nowNs);
    }

    @Override
    public void onDone(Post post) {}

    @Override
    public void close() {
      waitingSinceNs = NOT_WAITING;
    }

    void beginTurn() {
      ops = 0;
      waitedNs = 0;
      if (waitingSinceNs != NOT_WAITING) {
        waitedNs = sliceStartNs - waitingSinceNs;
        waitingSinceNs = NOT_WAITING;
        onOpen.run();
      }
    }

    void endTurn() {
      if (ops > 0) {
        observer.onTurn(waitedNs, sliceStartNs, loop.nowNs(), ops);
      }
    }
  }
}
