package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.SessionCounters;
import java.util.concurrent.atomic.LongAdder;

/** What the API's calls have come to, on whichever threads. Kept only once metrics are wanted. */
final class CallCounts {
  /** Those that went through the session. */
  final LongAdder sessionCalls = new LongAdder();

  final LongAdder failures = new LongAdder();

  /** GETs that their callers answered from a mapped region, which the session never sees. */
  final LongAdder mappedGets = new LongAdder();

  /** The session's own counts when these began. */
  final long earlierGets;

  final long earlierOneSidedGets;

  CallCounts(SessionCounters session) {
    earlierGets = session.gets();
    earlierOneSidedGets = session.oneSidedGets();
  }

  void onEnded(Call call, boolean mapped) {
    (mapped ? mappedGets : sessionCalls).increment();
    if (call.failure() != null) {
      failures.increment();
    }
  }
}
