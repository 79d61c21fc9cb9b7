package io.batonkv.server.raft;

import org.apache.ratis.conf.Parameters;
import org.apache.ratis.rpc.RpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;

/** How Ratis finds a {@link RatisRpc}: it makes this class by name, and passes it parameters. */
final class RatisRpcType implements RpcType {
  private static final String KEY = "baton.rpc";

  static Parameters parameters(RatisRpc rpc) {
    Parameters parameters = new Parameters();
    parameters.put(KEY, rpc, RatisRpc.class);
    return parameters;
  }

  @Override
  public String name() {
    return RatisRpcType.class.getName();
  }

  @Override
  public ServerFactory newFactory(Parameters parameters) {
    return new ServerFactory() {
      @Override
      public RaftServerRpc newRaftServerRpc(RaftServer server) {
        return parameters.getNonNull(KEY, RatisRpc.class);
      }

      @Override
      public RpcType getRpcType() {
        return RatisRpcType.this;
      }
    };
  }
}
