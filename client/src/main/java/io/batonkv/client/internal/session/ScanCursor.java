package io.batonkv.client.internal.session;

import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.ScanPage;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Where a scan has got to. A position means something only to the node that gave it, and only until
 * that node stops: its next start may spread the keys differently. So the cursor carries the nonce
 * of that start, and the call for a later page fails rather than go to any other.
 */
public final class ScanCursor {
  private final byte[] prefix;
  private final boolean withExpiry;
  private long position = ScanPage.FIRST;
  private byte[] lastKey = {};

  public ScanCursor(byte[] prefix, boolean withExpiry) {
    this.prefix = prefix;
    this.withExpiry = withExpiry;
  }

  public boolean isAtEnd() {
    return position == ScanPage.END;
  }

  /** Sets the call up to fetch the next page. */
  public void prepare(Call call) {
    call.prepare(Operation.SCAN, position, 0).key(prefix).value(ByteBuffer.wrap(lastKey));
    if (withExpiry) {
      call.flags |= Request.WITH_EXPIRY;
    }
  }

  /** Visits the page that the call fetched, from within its listener, and moves past it. */
  public void advance(Call call, ScanPage.Visitor visitor) throws ProtocolException {
    lastKey =
        ScanPage.read(
            call.valueBuffer(), call.valueOffset(), call.valueLength(), withExpiry, visitor);
    position = call.number();
  }
}
