package io.batonkv.transport.rpc;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.OneSided;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the incoming stream into frames. Whole frames are handled where they arrived; only a frame
 * that is incomplete, or that the handler put off, is copied. With a {@link BufferQuota}, a large
 * frame is gathered in a buffer of its own, once there is room for all of it.
 */
final class FrameDecoder {
  private static final int RESERVE_FACTOR = 16;

  private final Channel.Handler handler;
  private final CreditedLink messages;
  private final ByteQueue kept;
  private final ByteQueue large;
  private @Nullable BufferQuota quota;
  private long largeId;
  private int missingBytes;
  private boolean delivering;
  private boolean closed;

  FrameDecoder(Channel.Handler handler, CreditedLink messages, BufferPool pool) {
    this.handler = handler;
    this.messages = messages;
    kept = new ByteQueue(pool);
    large = new ByteQueue(pool);
  }

  void keepWithin(BufferQuota quota) {
    this.quota = quota;
  }

  int keptBytes() {
    return kept.size();
  }

  boolean hasLargeFrame() {
    return large.size() + missingBytes > 0;
  }

  /** What has yet to arrive of the large frame. */
  int missingBytes() {
    return missingBytes;
  }

  void trim() {
    if (!delivering) {
      kept.trim();
    }
  }

  void accept(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    int gathered = missingBytes > 0 ? gather(buffer, offset, length) : 0;
    if (!closed) {
      acceptFrames(buffer, offset + gathered, length - gathered);
    }
  }

  private void acceptFrames(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    if (kept.size() == 0) {
      int used = deliver(buffer, offset, length);
      if (!closed && used < length) {
        keep(buffer, offset + used, length - used);
      }
    } else {
      keep(buffer, offset, length);
      deliverKept();
    }
  }

  void deliverKept() throws ProtocolException {
    int used = deliver(kept.buffer(), kept.head(), kept.size());
    kept.skip(closed ? kept.size() : used);
  }

  void close() {
    closed = true;
    // A handler that closes the channel may still be reading its frame.
    if (!delivering) {
      kept.clear();
      large.clear();
    }
  }

  private void keep(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    int limit =
        (quota == null ? Channel.MAX_BODY_BYTES : 0)
            + 2 * (messages.windowBytes() + OneSided.MAX_BYTES);
    if (kept.size() + length > limit) {
      throw new ProtocolException("data kept coming after a pause");
    }
    int held = kept.size();
    if (held >= Channel.FRAME_HEADER_BYTES) {
      reserveFor(bodyBytes(kept.buffer(), kept.head()), held + length);
    } else if (held == 0 && length >= Channel.FRAME_HEADER_BYTES) {
      reserveFor(bodyBytes(buffer, offset), length);
    }
    kept.append(buffer, offset, length);
  }

  /** Room for the rest of a frame saves copying, but a header alone must not claim megabytes. */
  private void reserveFor(int bodyBytes, int arrivedBytes) {
    int frameBytes = Channel.FRAME_HEADER_BYTES + bodyBytes;
    if (quota == null && frameBytes / RESERVE_FACTOR <= arrivedBytes) {
      kept.reserve(frameBytes - kept.size());
    }
  }

  private int deliver(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    int at = offset;
    int end = offset + length;
    Channel.Preview preview = handler.preview();
    int previewedTo = offset;
    delivering = true;
    try {
      if (large.size() > 0 && missingBytes == 0 && !messages.isPausing()) {
        deliverLarge();
      }
      while (!closed && !messages.isPausing() && end - at >= Channel.FRAME_HEADER_BYTES) {
        int bodyBytes = bodyBytes(buffer, at);
        int body = at + Channel.FRAME_HEADER_BYTES;
        if (quota != null && bodyBytes > BufferQuota.SMALL_BODY_BYTES) {
          at += beginLarge(quota, buffer, at, end);
          continue;
        }
        if (end - body < bodyBytes) {
          break;
        }
        if (preview != null && at >= previewedTo) {
          previewedTo = show(preview, buffer, at, end);
        }
        if (handler.onFrame(buffer.getLong(at + Integer.BYTES), buffer, body, bodyBytes)) {
          at = body + bodyBytes;
        } else {
          messages.pause(true);
        }
      }
      if (quota != null && missingBytes == 0 && quota.mustDrain()) {
        messages.pause(true);
      }
    } finally {
      delivering = false;
      if (closed) {
        large.clear();
      }
    }
    return at - offset;
  }

  /** Returns how many bytes it took: none if the frame must wait. */
  private int beginLarge(BufferQuota quota, ByteBuffer buffer, int frame, int end)
      throws ProtocolException {
    int bodyBytes = bodyBytes(buffer, frame);
    if (!quota.admitsRequest(bodyBytes)) {
      messages.pause(true);
      return 0;
    }
    largeId = buffer.getLong(frame + Integer.BYTES);
    large.reserve(bodyBytes);
    missingBytes = bodyBytes;
    int body = frame + Channel.FRAME_HEADER_BYTES;
    int gathered = gather(buffer, body, end - body);
    if (missingBytes == 0) {
      deliverLarge();
    }
    return Channel.FRAME_HEADER_BYTES + gathered;
  }

  private int gather(ByteBuffer buffer, int offset, int length) {
    int bytes = Math.min(missingBytes, length);
    large.append(buffer, offset, bytes);
    missingBytes -= bytes;
    requireNonNull(quota).onMoved(bytes);
    return bytes;
  }

  private void deliverLarge() throws ProtocolException {
    if (handler.onFrame(largeId, large.buffer(), large.head(), large.size())) {
      large.clear();
      requireNonNull(quota).onRequestTaken();
    } else {
      messages.pause(true);
    }
  }

  /** Returns the offset of the first frame that it did not show. */
  private static int show(Channel.Preview preview, ByteBuffer buffer, int offset, int end) {
    int at = offset;
    for (boolean wanted = true; wanted && end - at >= Channel.FRAME_HEADER_BYTES; ) {
      int body = at + Channel.FRAME_HEADER_BYTES;
      int bytes = buffer.getInt(at);
      if (bytes < 0 || bytes > end - body) {
        break;
      }
      wanted = preview.add(buffer, body, bytes);
      at = body + bytes;
    }
    preview.end();
    return at;
  }

  private static int bodyBytes(ByteBuffer buffer, int frame) throws ProtocolException {
    int bytes = buffer.getInt(frame);
    if (bytes < 0 || bytes > Channel.MAX_BODY_BYTES) {
      throw new ProtocolException(
          String.format(
              Locale.ROOT,
              "a frame of %s bytes; the limit is %d",
              Integer.toUnsignedString(bytes),
              Channel.MAX_BODY_BYTES));
    }
    return bytes;
  }
}
