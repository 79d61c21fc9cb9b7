package io.batonkv.server.crash;

import static io.batonkv.server.crash.ExpectedValue.NO_VERSION;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.StoreFullException;
import io.batonkv.client.UnavailableException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/** Every key of a node, and calls whose answers are checked against what it must hold. */
final class AcknowledgedWrites {
  private final Map<String, ExpectedValue> byName = new ConcurrentHashMap<>();
  private final List<ExpectedValue> registers = new CopyOnWriteArrayList<>();

  /** A key that has never been written. */
  synchronized ExpectedValue newKey() {
    ExpectedValue register = new ExpectedValue("key-" + registers.size());
    byName.put(register.name, register);
    registers.add(register);
    return register;
  }

  /** Only grows. */
  List<ExpectedValue> keys() {
    return registers;
  }

  static void put(BatonClient client, ExpectedValue register, byte[] value) {
    write(register, value, () -> client.put(register.key, value));
  }

  /** The condition holds, so a refusal means that a write was lost, or this one tried twice. */
  static void compareAndSet(BatonClient client, ExpectedValue register, byte[] value) {
    write(
        register,
        value,
        () -> {
          OptionalLong version =
              register.value() == null
                  ? client.putIfAbsent(register.key, value)
                  : client.compareAndSet(register.key, register.version(), value);
          return version.orElseThrow(
              () -> register.fault("wrong answer", "not at version " + register.version()));
        });
  }

  static void delete(BatonClient client, ExpectedValue register) {
    boolean present = register.value() != null;
    write(
        register,
        null,
        () -> {
          if (client.delete(register.key) != present) {
            throw register.fault("wrong answer", "a delete returned " + !present);
          }
          return NO_VERSION;
        });
  }

  static void increment(BatonClient client, ExpectedValue register, long delta) {
    byte[] before = register.value();
    long expected = delta + (before == null ? 0 : Long.parseLong(new String(before, UTF_8)));
    write(
        register,
        Long.toString(expected).getBytes(UTF_8),
        () -> {
          long sum = client.increment(register.key, delta);
          if (sum != expected) {
            throw register.fault(
                "wrong answer", "adding " + delta + " gave " + sum + ", not " + expected);
          }
          return NO_VERSION;
        });
  }

  static void read(BatonClient client, ExpectedValue register) {
    ExpectedValue.Write oldest = register.beginRead();
    endRead(register, oldest, client.getEntry(register.key));
  }

  /** Scans the whole node, which must not restart meanwhile. Others may write. */
  void audit(BatonClient client) {
    Map<ExpectedValue, ExpectedValue.Write> unseen = new HashMap<>();
    registers.forEach(register -> unseen.put(register, register.beginRead()));
    Set<String> seen = new HashSet<>();
    for (Entry entry : client.scan(new byte[0])) {
      String name = new String(entry.key(), UTF_8);
      assertTrue(seen.add(name), "scanned twice: " + name);
      ExpectedValue register = byName.get(name);
      assertNotNull(register, "never written: " + name);
      // A key that is newer than the scan has no entry here.
      ExpectedValue.Write oldest = unseen.remove(register);
      if (oldest != null) {
        endRead(register, oldest, entry);
      }
    }
    unseen.forEach((register, oldest) -> endRead(register, oldest, null));
  }

  private static void write(ExpectedValue register, byte[] value, LongSupplier call) {
    register.beginWrite(value);
    try {
      register.acknowledge(call.getAsLong());
    } catch (StoreFullException | UnavailableException notDone) {
      register.refuse();
      throw notDone;
    }
  }

  private static void endRead(ExpectedValue register, ExpectedValue.Write oldest, Entry entry) {
    if (entry == null) {
      register.endRead(oldest, null, NO_VERSION);
    } else {
      register.endRead(oldest, entry.value(), entry.version());
    }
  }
}
