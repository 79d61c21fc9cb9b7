package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a link that is not a client's is for. A client's intent is empty.
 *
 * <pre>
 *  0         8      16   24       25
 *  | cluster | from | to | worker | address ...
 * </pre>
 *
 * @param cluster zero, as the two nodes may be, from a dialler that does not know or is no member
 * @param worker the one to replicate to, or {@link #CONTROL}
 * @param address at which the dialler can be reached; empty if it is no member
 */
public record PeerIntent(long cluster, long from, long to, int worker, String address) {
  public static final int CONTROL = -1;
  public static final int MAX_ADDRESS_BYTES = 170;

  /** Of an operator's tool, or a node that has yet to learn its cluster. */
  public static final PeerIntent VISITOR = new PeerIntent(0, Member.NONE, Member.NONE, CONTROL, "");

  private static final int ADDRESS = 25;

  public byte[] encode() {
    byte[] text = address.getBytes(UTF_8);
    ByteBuffer out = ByteBuffer.allocate(ADDRESS + text.length).order(LITTLE_ENDIAN);
    return out.putLong(cluster).putLong(from).putLong(to).put((byte) worker).put(text).array();
  }

  public static PeerIntent decode(ByteBuffer in) throws ProtocolException {
    if (in.remaining() < ADDRESS) {
      throw new ProtocolException("an intent of " + in.remaining() + " bytes");
    }
    PeerIntent intent =
        new PeerIntent(
            in.getLong(), in.getLong(), in.getLong(), in.get(), UTF_8.decode(in).toString());
    if (intent.worker < CONTROL
        || !(intent.address.isEmpty() || MapFormat.isAddress(intent.address))) {
      throw new ProtocolException("a malformed intent");
    }
    return intent;
  }
}
