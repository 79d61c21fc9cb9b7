package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * The specification: what one key holds, and what each operation may do to that.
 *
 * @param version the highest that the key is known to have had
 */
record KeyState(Content content, long value, long version, ExpiryWindow expiry) {
  static final KeyState ANYTHING = new KeyState(Content.ANYTHING, 0, 0, ExpiryWindow.UNKNOWN);

  enum Content {
    /** Before the first operation of an excerpt. */
    ANYTHING,
    ABSENT,
    /** The entry has {@link #version}. */
    VERSIONED,
    /**
     * The entry has some higher version: its write was an increment, had no answer, or came through
     * the Redis port.
     */
    NEWER
  }

  /** The state after the operation takes effect here, or null if it cannot. */
  @Nullable KeyState after(HistoryOperation operation) {
    if (operation.startNs() > expiry.latestNs()) {
      return absent().after(operation);
    }
    ObservedRequest request = operation.request();
    if (operation.answer().outcome() == Outcome.NO) {
      return afterRefusal(request);
    }
    ObservedReply answer = operation.isAnswered() ? operation.answer() : null;
    if (!allows(request) || (answer == null && content == Content.ANYTHING)) {
      return null;
    }
    long highest = request.kind().needsVersion() ? request.version() : version;
    return switch (request.kind()) {
      case GET ->
          answer == null ? null : request.knowsVersions() ? read(answer) : readValue(answer);
      case PUT, PUT_IF_ABSENT, COMPARE_AND_SET -> put(operation, answer, highest);
      case DELETE, DELETE_VERSION -> new KeyState(Content.ABSENT, 0, highest, ExpiryWindow.NEVER);
      case INCREMENT -> add(request.number(), answer);
      case EXPIRE, PERSIST, GET_AND_EXPIRE -> touch(operation, answer);
    };
  }

  /** The state once the entry has expired, or null if it cannot have by then. */
  @Nullable KeyState expiredBy(long timeNs) {
    return isPresent() && expiry.earliestNs() <= timeNs ? absent() : null;
  }

  private @Nullable KeyState afterRefusal(ObservedRequest request) {
    return switch (request.kind()) {
      case GET, DELETE, EXPIRE, PERSIST, GET_AND_EXPIRE -> isPresent() ? null : absent();
      case PUT_IF_ABSENT -> content == Content.ABSENT ? null : this;
      // Clients expect only versions that they have seen, so a newer entry has another.
      case COMPARE_AND_SET, DELETE_VERSION ->
          content == Content.VERSIONED && version == request.version() ? null : this;
      case PUT, INCREMENT -> null;
    };
  }

  /** Whether the request's condition may hold. */
  private boolean allows(ObservedRequest request) {
    return switch (request.kind()) {
      case GET, DELETE, EXPIRE, PERSIST, GET_AND_EXPIRE -> content != Content.ABSENT;
      case PUT_IF_ABSENT -> !isPresent();
      case COMPARE_AND_SET, DELETE_VERSION -> mayHave(request.version());
      case PUT, INCREMENT -> true;
    };
  }

  private @Nullable KeyState read(ObservedReply answer) {
    boolean sameValue = content == Content.ANYTHING || value == answer.number();
    if (!sameValue || !mayHave(answer.version()) || !expiry.agreesWith(answer.expires())) {
      return null;
    }
    ExpiryWindow known = answer.expires() ? expiry : ExpiryWindow.NEVER;
    return new KeyState(Content.VERSIONED, answer.number(), answer.version(), known);
  }

  /** The Redis port tells neither the version nor whether there is an expiry. */
  private @Nullable KeyState readValue(ObservedReply answer) {
    if (content == Content.ANYTHING) {
      return new KeyState(Content.NEWER, answer.number(), version, expiry);
    }
    return value == answer.number() ? this : null;
  }

  private static @Nullable KeyState put(
      HistoryOperation write, @Nullable ObservedReply answer, long highest) {
    long written = write.request().number();
    if (answer == null || !write.request().knowsVersions()) {
      return new KeyState(Content.NEWER, written, highest, ExpiryWindow.of(write));
    }
    return answer.version() > highest
        ? new KeyState(Content.VERSIONED, written, answer.version(), ExpiryWindow.of(write))
        : null;
  }

  /** A touch changes only the expiry, so it says too little of a key that may hold anything. */
  private @Nullable KeyState touch(HistoryOperation touch, @Nullable ObservedReply answer) {
    if (content == Content.ANYTHING) {
      return this;
    }
    boolean misread =
        answer != null && touch.request().kind().readsValue() && answer.number() != value;
    if (misread) {
      return null;
    }
    return content == Content.VERSIONED && !touch.request().knowsVersions()
        ? new KeyState(Content.NEWER, value, version - 1, ExpiryWindow.of(touch))
        : new KeyState(content, value, version, ExpiryWindow.of(touch));
  }

  /** An increment keeps the entry's expiry. */
  private @Nullable KeyState add(long delta, @Nullable ObservedReply answer) {
    long sum = answer == null ? value + delta : answer.number();
    return content == Content.ANYTHING || sum == value + delta
        ? new KeyState(Content.NEWER, sum, version, expiry)
        : null;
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
    return new KeyState(Content.ABSENT, 0, version, ExpiryWindow.NEVER);
  }
}
