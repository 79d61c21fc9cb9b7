package io.batonkv.loadgen.ycsb;

import io.batonkv.client.BatonClient;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.PemFile;
import io.batonkv.server.config.SecretFile;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One client for all of a run's threads, as an application would have. The last to leave closes it.
 */
final class SharedClient {
  private static final String PREFIX = "baton.";

  /** The open clients, by their settings. */
  private static final Map<Map<String, String>, SharedClient> OPEN = new HashMap<>();

  final BatonClient client;
  private final Map<String, String> settings;
  private final Set<String> reported = ConcurrentHashMap.newKeySet();
  private int users;

  private SharedClient(Map<String, String> settings) {
    this.settings = settings;
    BatonClient.Builder builder = BatonClient.builder();
    settings.forEach(
        (name, value) -> {
          try {
            apply(builder, name, value);
          } catch (InvalidRequestException | UsageException e) {
            throw new UsageException(name + ": " + e.getMessage());
          }
        });
    client = builder.connect();
  }

  static SharedClient join(Properties properties) {
    Map<String, String> settings = new HashMap<>();
    properties.stringPropertyNames().stream()
        .filter(name -> name.startsWith(PREFIX))
        .forEach(name -> settings.put(name, properties.getProperty(name).strip()));
    synchronized (OPEN) {
      SharedClient shared = OPEN.computeIfAbsent(settings, SharedClient::new);
      shared.users++;
      return shared;
    }
  }

  void leave() {
    synchronized (OPEN) {
      if (--users == 0) {
        OPEN.remove(settings);
        client.close();
      }
    }
  }

  /** Whether no thread has met this status before. */
  boolean isFirst(String status) {
    return reported.add(status);
  }

  private static void apply(BatonClient.Builder builder, String name, String value) {
    switch (name.substring(PREFIX.length())) {
      case "nodes" -> builder.nodes(value);
      case "fabric" -> builder.fabric(value);
      case "timeout" -> builder.timeout(Durations.parse(value));
      case "secret-file" -> builder.secret(SecretFile.read(UserFiles.path(value)));
      case "tls" -> builder.tls(value);
      case "tls-ca" -> builder.tlsCa(PemFile.certificates("authority", UserFiles.path(value)));
      case "rdma-addresses" -> builder.rdmaAddresses(value);
      default ->
          throw new UsageException(
              "no such property; there are baton.nodes, .fabric, .timeout, .secret-file, .tls, .tls-ca and .rdma-addresses");
    }
  }
}
