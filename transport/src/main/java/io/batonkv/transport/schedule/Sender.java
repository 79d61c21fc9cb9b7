package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/**
 * One client's side of scheduling, on one loop. It protects the client's own NIC by knocking at, or
 * holding turns from, only so many nodes at once; its other links wait here, in order.
 */
public final class Sender implements Gate.Factory {
  /** About the smallest cache among current NICs, and wider than most fan-outs. */
  public static final int DEFAULT_WINDOW = 256;

  private final int window;

  private final RandomGenerator random;
  private final TurnObserver observer;
  private final Queue<TurnGate> waiting = new ArrayDeque<>();
  private int engaged;

  /** Senders must differ in their randomness, or they would all report at the same moment. */
  public Sender(int window, RandomGenerator random, TurnObserver observer) {

    this.window = window;
    this.random = random;
    this.observer = observer;
  }

  public Sender() {
    this(DEFAULT_WINDOW, new SplittableRandom(), TurnObserver.NONE);
  }

  /** Gates that are always open, whatever the node says. */
  public static Gate.Factory ignoringTurns(TurnObserver observer) {
    return (loop, channel, onOpen) -> new OpenGate(channel, observer);
  }

  @Override
  public Gate open(Loop loop, Channel channel, Runnable onOpen) {
    return new TurnGate(loop, channel, this, observer, random.nextDouble(), onOpen);
  }

  /** Calls the gate's {@link TurnGate#knock}, now or when there is room. */
  void engage(TurnGate gate) {
    waiting.add(gate);
    admitWaiting();
  }

  void withdraw(TurnGate gate) {
    waiting.remove(gate);
  }

  void disengage() {
    engaged--;
    admitWaiting();
  }

  private void admitWaiting() {
    while (engaged < window && !waiting.isEmpty()) {
      engaged++;
      waiting.remove().knock();
    }
  }
}
