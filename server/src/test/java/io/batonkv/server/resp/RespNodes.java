package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A lone node or a cluster in this JVM, each with a Redis port. */
final class RespNodes implements AutoCloseable {
  final List<Node> nodes = new ArrayList<>();

  static NodeSettings.Builder settings() {
    return NodeSettings.builder()
        .port(0)
        .set(Settings.RESP_PORT, 0)
        .workers(1)
        .maxData(256 << 20)
        .lease(Duration.ofMillis(300));
  }

  Node add(NodeSettings.Builder settings) throws IOException {
    Node node =
        Node.start(settings.build().joining(nodes.stream().limit(1).map(Node::address).toList()));
    nodes.add(node);
    return node;
  }

  /** Waits until every node leads some shards, and each shard has all its copies. */
  void awaitBalance() throws Exception {
    Rig.eventually(
        "the shards are spread",
        () ->
            nodes.stream()
                .allMatch(
                    node ->
                        metric(node, "shards.led") >= Shards.COUNT / nodes.size()
                            && metric(node, "cluster.shards.under.replicated") == 0));
  }

  static long metric(Node node, String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }

  @Override
  public void close() throws IOException {
    for (Node node : nodes) {
      node.closeWithoutHandover();
    }
  }
}
