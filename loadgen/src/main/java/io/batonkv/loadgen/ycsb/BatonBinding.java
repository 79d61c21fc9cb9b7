package io.batonkv.loadgen.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.Entry;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.KeyRange;
import io.batonkv.client.UnavailableException;
import io.batonkv.server.config.UsageException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.DBException;
import site.ycsb.Status;

/**
 * YCSB's {@code -db}. A record is one entry, under the key {@code TABLE:KEY}. An application may
 * have such keys too, so every write is conditional, and changes only an absent key or a record.
 */
public final class BatonBinding extends DB {
  private static final Logger LOG = LoggerFactory.getLogger(BatonBinding.class);

  private @Nullable SharedClient shared;

  @Override
  public void init() throws DBException {
    try {
      shared = SharedClient.join(getProperties());
    } catch (BatonException | UsageException e) {
      throw new DBException(e.getMessage(), e);
    }
  }

  @Override
  public void cleanup() {
    if (shared != null) {
      shared.leave();
      shared = null;
    }
  }

  @Override
  public Status read(
      String table, String key, @Nullable Set<String> wanted, Map<String, ByteIterator> result) {
    return attempt(
        table,
        key,
        (client, name) -> {
          byte[] value = client.get(name);
          if (value == null) {
            return Status.NOT_FOUND;
          }
          copyFields(value, wanted, result);
          return Status.OK;
        });
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    return attempt(
        table,
        key,
        (client, name) -> {
          byte[] record = RecordFields.encode(contents(values));
          while (client.putIfAbsent(name, record).isEmpty()) {
            Entry seen = recordAt(client, name);
            if (seen != null && client.compareAndSet(name, seen.version(), record).isPresent()) {
              break;
            }
          }
          return Status.OK;
        });
  }

  /** Starts over whenever another write got in between, so that its fields are not lost. */
  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    Map<String, byte[]> changes = contents(values);
    return attempt(
        table,
        key,
        (client, name) -> {
          for (Entry seen = client.getEntry(name); seen != null; seen = client.getEntry(name)) {
            Map<String, byte[]> fields = RecordFields.decode(seen.value());
            fields.putAll(changes);
            if (client
                .compareAndSet(name, seen.version(), RecordFields.encode(fields))
                .isPresent()) {
              return Status.OK;
            }
          }
          return Status.NOT_FOUND;
        });
  }

  @Override
  public Status delete(String table, String key) {
    return attempt(
        table,
        key,
        (client, name) -> {
          for (Entry seen = recordAt(client, name); seen != null; seen = recordAt(client, name)) {
            if (client.delete(name, seen.version())) {
              return Status.OK;
            }
          }
          return Status.NOT_FOUND;
        });
  }

  @Override
  @SuppressWarnings("NonApiType") // The signature is YCSB's.
  public Status scan(
      String table,
      String firstKey,
      int count,
      @Nullable Set<String> wanted,
      Vector<HashMap<String, ByteIterator>> result) {
    // A semicolon is the character after a colon, so this bound ends the table.
    byte[] end = (table + ";").getBytes(UTF_8);
    return attempt(
        table,
        firstKey,
        (client, name) -> {
          for (Entry entry : client.range(KeyRange.of(name, end).limit(count))) {
            HashMap<String, ByteIterator> record = new HashMap<>();
            copyFields(entry.value(), wanted, record);
            result.add(record);
          }
          return Status.OK;
        });
  }

  private static void copyFields(
      byte[] record, @Nullable Set<String> wanted, Map<String, ByteIterator> to) {
    RecordFields.decode(record)
        .forEach(
            (field, content) -> {
              if (wanted == null || wanted.contains(field)) {
                to.put(field, new ByteArrayByteIterator(content));
              }
            });
  }

  /** Null if the key is absent. Throws {@link IllegalArgumentException} if it holds no record. */
  private static @Nullable Entry recordAt(BatonClient client, byte[] name) {
    Entry entry = client.getEntry(name);
    if (entry != null) {
      RecordFields.decode(entry.value());
    }
    return entry;
  }

  private Status attempt(
      String table, String key, BiFunction<BatonClient, byte[], Status> operation) {
    String name = table + ":" + key;
    try {
      return operation.apply(requireNonNull(shared).client, name.getBytes(UTF_8));
    } catch (BatonException | IllegalArgumentException e) {
      return logged(statusOf(e), name + ": " + e.getMessage());
    }
  }

  /** YCSB only counts statuses, so the first of each is logged with its cause. */
  private Status logged(Status status, String cause) {
    if (requireNonNull(shared).isFirst(status.getName())) {
      LOG.warn("{}: {}", status.getName(), cause);
    }
    return status;
  }

  private static Status statusOf(RuntimeException failure) {
    if (failure instanceof UnavailableException) {
      return Status.SERVICE_UNAVAILABLE;
    }
    if (failure instanceof InvalidRequestException) {
      return Status.BAD_REQUEST;
    }
    return failure instanceof BatonException ? Status.ERROR : Status.UNEXPECTED_STATE;
  }

  /** An iterator gives its bytes only once. */
  private static Map<String, byte[]> contents(Map<String, ByteIterator> values) {
    Map<String, byte[]> contents = new LinkedHashMap<>();
    values.forEach((field, content) -> contents.put(field, content.toArray()));
    return contents;
  }
}
