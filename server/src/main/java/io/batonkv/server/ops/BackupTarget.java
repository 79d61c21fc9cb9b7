package io.batonkv.server.ops;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.time.Instant;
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

  /** The time by the clock that decides when entries expire, which may not be this machine's. */
  public Instant nodeTime() throws IOException {
    return Instant.ofEpochMilli(readClock().nowMs());
  }

  NodeClock readClock() throws IOException {
    try (AdminClient operator = admin.get()) {
      return operator.clock();
    }
  }
}
