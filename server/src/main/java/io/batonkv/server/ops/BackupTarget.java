package io.batonkv.server.ops;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.util.function.Supplier;

/** How a backup or a restore reaches a cluster: as a client for entries, and as an operator. */
public record BackupTarget(BatonClient.Builder client, Supplier<AdminClient> admin) {
  BatonClient connect() throws IOException {
    try {
      return client.connect();
    } catch (InvalidRequestException e) {
      throw new UsageException(String.valueOf(e.getMessage()), e);
    } catch (BatonException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  NodeClock readClock() throws IOException {
    try (AdminClient operator = admin.get()) {
      return operator.clock();
    }
  }
}
