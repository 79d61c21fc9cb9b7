package io.batonkv.loadgen.load;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.RangeCursor;
import io.batonkv.client.internal.Session;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads one range on a session's loop, in the rounds that the public client would use. */
final class SessionRange {
  private final Session session;
  private final LoadRange range;
  private final Consumer<@Nullable String> onEnd;
  private final RangeCursor cursor;

  // Of the round that is under way.
  private final List<Call> calls = new ArrayList<>();
  private RangeCursor.Page[] pages = {};
  private int unanswered;
  private @Nullable String error;

  /** {@code onEnd} gets null, or why the range failed. */
  SessionRange(Session session, LoadRange range, Consumer<@Nullable String> onEnd) {
    this.session = session;
    this.range = range;
    this.onEnd = onEnd;
    cursor = new RangeCursor(session, range.from, LoadRange.END, false, range.limit);
  }

  void startRound() {
    calls.clear();
    cursor.prepare(
        () -> {
          calls.add(new Call(this::onDone));
          return calls.get(calls.size() - 1);
        });
    pages = new RangeCursor.Page[calls.size()];
    unanswered = calls.size();
    calls.forEach(session::submit);
  }

  private void onDone(Call call) {
    unanswered--;
    CallFailure failure = call.failure();
    try {
      if (failure == null) {
        pages[calls.indexOf(call)] = RangeCursor.Page.of(call);
      } else {
        error = failure.message();
      }
      if (unanswered == 0 && error == null) {
        cursor.advance(List.of(pages)).forEach(row -> range.onEntry(row.key(), row.value()));
      }
    } catch (ProtocolException e) {
      error = "the node sent " + e.getMessage();
    }
    if (unanswered > 0) {
      return;
    }
    if (error != null || cursor.isAtEnd()) {
      onEnd.accept(error);
    } else {
      startRound();
    }
  }
}
