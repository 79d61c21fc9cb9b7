package io.batonkv.server.consensus;

import org.apache.ratis.conf.Parameters;
import org.apache.ratis.rpc.RpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;

/** How Ratis finds a {@link CourierRpc}: it makes this class by name, and passes it parameters. */
final class CourierRpcType implements RpcType {
  private static final String KEY = "baton.rpc";

  static Parameters parameters(CourierRpc rpc) {
    Parameters parameters = new Parameters();
    parameters.put(KEY, rpc, CourierRpc.class);
    return parameters;
  }

  @Override
  public String name() {
    return CourierRpcType.class.getName();
  }

  @Override
  public ServerFactory newFactory(Parameters parameters) {
    return new ServerFactory() {
      @Override
      public RaftServerRpc newRaftServerRpc(RaftServer server) {
        return parameters.getNonNull(KEY, CourierRpc.class);
      }

      @Override
      public RpcType getRpcType() {
        return CourierRpcType.this;
      }
    };
  }
}
