package io.batonkv.server.engine;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Status;
import java.nio.ByteBuffer;

/** Where a request's one reply goes. */
public interface ReplyTarget extends LateReplies {
  /** The way to answer a request that was {@linkplain #park parked}. */
  interface Parked {
    /**
     * Replies OK with the first bytes of a {@link ChangePage}, which must not change afterwards. A
     * link that has no room for them is sent the page without its changes.
     */
    void answer(long number, ByteBuffer page, int bytes);
  }

  /** Begins the reply, and returns the offset in {@link #buffer} at which to write its bytes. */
  int begin(int bytes);

  ByteBuffer buffer();

  /** Whether a reply of this size may be begun. */
  boolean admits(int bytes);

  /** Whether there is memory for such a reply now. If not, the target will ask the store again. */
  default boolean hasRoomFor(int bytes) {
    return true;
  }

  /** Says that the reply will come by {@link #replyLater}, and returns the ticket for that. */
  long postpone();

  /**
   * Whether the request may be postponed until another client acts, without holding that one up.
   */
  default boolean mayWait() {
    return true;
  }

  /** Postpones the reply, and returns the way to give it. */
  default Answer answerLater() {
    long ticket = postpone();
    return (status, number) -> replyLater(ticket, status, number);
  }

  /**
   * Postpones the reply for as long as need be. Meanwhile the request holds no room and no place.
   */
  default Parked park() {
    throw new UnsupportedOperationException("only a connection carries a watch");
  }

  /** Begins the reply with its header, and returns the offset of its payload. */
  default int reply(Status status, long number, int payloadBytes) {
    int at = begin(Reply.HEADER_BYTES + payloadBytes);
    return Reply.putHeader(buffer(), at, status, number);
  }
}
