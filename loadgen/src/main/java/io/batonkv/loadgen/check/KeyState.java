package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * The specification: what one key holds, and what each operation may do to that.
 *
 * @param version the highest that the key is known to have had
 */
record KeyState(Content content, long value, long version) {
  static final KeyState ANYTHING = new KeyState(Content.ANYTHING, 0, 0);

  enum Content {
    /** Before the first operation of an excerpt. */
    ANYTHING,
    ABSENT,
    /** The entry has {@link #version}. */
    VERSIONED,
    /** The entry has some higher version: its write was an increment, or had no answer. */
    NEWER
  }

  /** The state after the operation takes effect here, or null if it cannot. */
  @Nullable KeyState after(HistoryOperation operation) {
    ObservedRequest request = operation.request();
    if (operation.answer().outcome() == Outcome.NO) {
      return afterRefusal(request);
    }
    ObservedReply answer = operation.isAnswered() ? operation.answer() : null;
    KeyState before = given(request);
    if (before == null || (answer == null && content == Content.ANYTHING)) {
      return null;
    }
    return switch (request.kind()) {
      case GET -> answer == null ? null : read(answer);
      case PUT, PUT_IF_ABSENT, COMPARE_AND_SET -> before.write(request.number(), answer);
      case DELETE, DELETE_VERSION -> before.absent();
      case INCREMENT -> add(request.number(), answer);
    };
  }

  private @Nullable KeyState afterRefusal(ObservedRequest request) {
    return switch (request.kind()) {
      case GET, DELETE -> isPresent() ? null : absent();
      case PUT_IF_ABSENT -> content == Content.ABSENT ? null : this;
      // Clients expect only versions that they have seen, so a newer entry has another.
      case COMPARE_AND_SET, DELETE_VERSION ->
          content == Content.VERSIONED && version == request.version() ? null : this;
      case PUT, INCREMENT -> null;
    };
  }

  /** This state, knowing that the request's condition holds; null if it does not. */
  private @Nullable KeyState given(ObservedRequest request) {
    return switch (request.kind()) {
      case GET, DELETE -> content == Content.ABSENT ? null : this;
      case PUT_IF_ABSENT -> isPresent() ? null : this;
      case COMPARE_AND_SET, DELETE_VERSION ->
          mayHave(request.version()) ? versioned(value, request.version()) : null;
      case PUT, INCREMENT -> this;
    };
  }

  private @Nullable KeyState read(ObservedReply answer) {
    boolean sameValue = content == Content.ANYTHING || value == answer.number();
    return sameValue && mayHave(answer.version())
        ? versioned(answer.number(), answer.version())
        : null;
  }

  private @Nullable KeyState write(long written, @Nullable ObservedReply answer) {
    if (answer == null) {
      return new KeyState(Content.NEWER, written, version);
    }
    return answer.version() > version ? versioned(written, answer.version()) : null;
  }

  private @Nullable KeyState add(long delta, @Nullable ObservedReply answer) {
    long sum = answer == null ? value + delta : answer.number();
    return content == Content.ANYTHING || sum == value + delta ? write(sum, null) : null;
  }

  private boolean mayHave(long claimed) {
    return switch (content) {
      case ABSENT -> false;
      case VERSIONED -> claimed == version;
      case ANYTHING, NEWER -> claimed > version;
    };
  }

  private boolean isPresent() {
    return content == Content.VERSIONED || content == Content.NEWER;
  }

  private KeyState absent() {
    return new KeyState(Content.ABSENT, 0, version);
  }

  private static KeyState versioned(long value, long version) {
    return new KeyState(Content.VERSIONED, value, version);
  }
}
