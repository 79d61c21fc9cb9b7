package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.util.Collection;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;

/** Baton's ids as Ratis spells them. A peer has no address: the transport finds it. */
final class RaftIds {
  private RaftIds() {}

  static RaftGroupId group(Settings settings) {
    return RaftGroupId.valueOf(new UUID(settings.clusterId(), settings.generation()));
  }

  static RaftPeerId peerId(long node) {
    return RaftPeerId.valueOf(name(node));
  }

  static RaftPeer peer(long node) {
    return RaftPeer.newBuilder().setId(peerId(node)).build();
  }

  static String name(long node) {
    return Long.toHexString(node);
  }

  static long node(ByteString peerId) {
    return Long.parseUnsignedLong(peerId.toStringUtf8(), 16);
  }

  static Set<Long> nodes(Collection<RaftPeer> peers) {
    return peers.stream()
        .map(peer -> node(peer.getId().toByteString()))
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Old and new together. */
  static Set<Long> nodes(RaftConfigurationProto voters) {
    return Stream.concat(voters.getPeersList().stream(), voters.getOldPeersList().stream())
        .map(peer -> node(peer.getId()))
        .collect(Collectors.toUnmodifiableSet());
  }
}
