package io.batonkv.client;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A connection to Baton. It is thread-safe and meant to be shared: all threads use one link to each
 * node, and their requests travel together.
 *
 * <pre>{@code
 * try (BatonClient client = BatonClient.connect("127.0.0.1:7400")) {
 *   client.put(key, value);
 *   byte[] found = client.get(key);
 * }
 * }</pre>
 *
 * <p>Keys have 1 to 1,024 bytes, and values 0 to 16 MiB. Operations and transactions are strictly
 * serializable, and one thread's take effect in the order in which it made them. Each ends within
 * the time-out, reconnecting if it must, and a failure is a {@link BatonException}. An interrupt
 * does not cut a call short; the thread stays interrupted.
 */
public final class BatonClient implements AutoCloseable {
  private final ClientDriver driver;
  private final BlockingCalls calls;
  private final Transactor transactor;
  private final AsyncBatonClient async;

  private BatonClient(ClientDriver driver) {
    this.driver = driver;
    calls = new BlockingCalls(driver);
    transactor = new Transactor(driver, calls);
    async = new AsyncBatonClient(driver, transactor);
  }

  /** Connects with the defaults to the first that answers of {@code HOST:PORT,HOST:PORT}. */
  public static BatonClient connect(String nodes) {
    return builder().nodes(nodes).connect();
  }

  public static Builder builder() {
    return new Builder();
  }

  /** The same operations as futures, on the same link. */
  public AsyncBatonClient async() {
    return async;
  }

  /** The name of the fabric in use, such as {@code shm}, {@code rdma} or {@code tcp}. */
  public String fabric() {
    return driver.route().fabric();
  }

  /** Returns the value, or null if the key is absent. */
  public byte @Nullable [] get(byte[] key) {
    try (BlockingCall blocking = calls.take()) {
      Calls.get(blocking.call, key);
      return blocking.runForValue();
    }
  }

  /**
   * Puts the value into the buffer at its position, and advances that.
   *
   * @return the value's length, or -1 if the key is absent
   * @throws InvalidRequestException if the value does not fit; the buffer is then untouched
   */
  public int get(byte[] key, ByteBuffer into) {
    try (BlockingCall blocking = calls.take()) {
      Calls.get(blocking.call, key);
      Calls.checkWritable(into);
      return blocking.runInto(into);
    }
  }

  /** Returns the value with its version and expiry, or null if the key is absent. */
  public @Nullable Entry getEntry(byte[] key) {
    try (BlockingCall blocking = calls.take()) {
      Calls.get(blocking.call, key);
      byte[] value = blocking.runForValue();
      return value == null
          ? null
          : new Entry(key.clone(), value, blocking.call.version(), blocking.call.expiresAtMs());
    }
  }

  /** Sets the value, with no expiry, and returns its version. */
  public long put(byte[] key, byte[] value) {
    return put(key, value, Calls.NO_TTL);
  }

  /** Sets a value that expires after {@code ttl} on the node's clock, and returns its version. */
  public long put(byte[] key, byte[] value, Duration ttl) {
    return put(key, value, Calls.ttlMs(ttl));
  }

  /** Sets the value if the key is absent. Returns its version, or empty if the key was present. */
  public OptionalLong putIfAbsent(byte[] key, byte[] value) {
    return putIf(key, value, Request.NO_VERSION, Calls.NO_TTL);
  }

  /** Like {@link #putIfAbsent(byte[], byte[])}, for a value that expires. */
  public OptionalLong putIfAbsent(byte[] key, byte[] value, Duration ttl) {
    return putIf(key, value, Request.NO_VERSION, Calls.ttlMs(ttl));
  }

  /** Sets the value, with no expiry, if the key has that version. Returns the new one, or empty. */
  public OptionalLong compareAndSet(byte[] key, long version, byte[] value) {
    return putIf(key, value, Calls.checkVersion(version), Calls.NO_TTL);
  }

  /** Like {@link #compareAndSet(byte[], long, byte[])}, for a value that expires. */
  public OptionalLong compareAndSet(byte[] key, long version, byte[] value, Duration ttl) {
    return putIf(key, value, Calls.checkVersion(version), Calls.ttlMs(ttl));
  }

  /** Removes the key, and returns whether it existed. */
  public boolean delete(byte[] key) {
    return deleteIf(key, Request.ANY_VERSION);
  }

  /** Removes the key if it has that version, and returns whether it did. */
  public boolean delete(byte[] key, long version) {
    return deleteIf(key, Calls.checkVersion(version));
  }

  /**
   * Adds to a value that is a decimal integer in ASCII, and returns the sum. An absent key counts
   * as zero; a present one keeps its expiry.
   *
   * @throws InvalidRequestException if the value or the sum is not a 64-bit integer
   */
  public long increment(byte[] key, long delta) {
    return increment(key, delta, Calls.NO_TTL);
  }

  /** The same. If this creates the counter, that expires after {@code ttl}. */
  public long increment(byte[] key, long delta, Duration ttl) {
    return increment(key, delta, Calls.ttlMs(ttl));
  }

  /** Has the key expire after {@code ttl}, and returns whether it exists. It keeps its version. */
  public boolean expire(byte[] key, Duration ttl) {
    return expire(key, Calls.ttlMs(ttl));
  }

  /** Has the key never expire, and returns whether it exists. It keeps its version. */
  public boolean persist(byte[] key) {
    return expire(key, Calls.NO_TTL);
  }

  /** {@link #get(byte[])} and {@link #expire}, as one step. */
  public byte @Nullable [] getAndExpire(byte[] key, Duration ttl) {
    try (BlockingCall blocking = calls.take()) {
      Calls.getAndExpire(blocking.call, key, Calls.ttlMs(ttl));
      return blocking.runForValue();
    }
  }

  /**
   * Runs the function as a transaction over any keys, and returns its result. All its reads and
   * writes take effect at one moment, or none does.
   *
   * <p>If another client changes what it has read, the function runs again, until the time-out. So
   * it should do nothing but use its {@link Transaction}. If it throws, nothing is written, and the
   * exception comes out only if all that it had read was so at one moment.
   *
   * @throws OutcomeUnknownException if the function's last run may have been committed, as a whole
   */
  public <T extends @Nullable Object> T transact(
      Function<? super Transaction, ? extends T> function) {
    return transactor.transact(function);
  }

  /** Gets the keys together, each on its own. Returns their values in order, null where absent. */
  public List<byte @Nullable []> multiGet(List<byte[]> keys) {
    return Batch.ofGets(driver, keys).run();
  }

  /**
   * Puts the values together, and returns their versions in order. It is not atomic. If any put
   * fails, it throws once all have ended, and {@link BatonException#outcomes} says which entries
   * were written.
   */
  public List<Long> multiPut(List<byte[]> keys, List<byte[]> values) {
    return Batch.ofPuts(driver, keys, values).run();
  }

  /**
   * The entries whose keys start with the prefix, in no order, fetched as they are iterated. A key
   * that exists throughout comes exactly once; one that is added or removed meanwhile at most once.
   * That holds across restarts, failovers and moves of shards.
   */
  public Iterable<Entry> scan(byte[] prefix) {
    byte[] own = Calls.checkPrefix(prefix).clone();
    return () -> new Scan(driver, own).iterator();
  }

  /**
   * The entries whose keys are at least {@code from} and below {@code to}. A null bound is open.
   */
  public Iterable<Entry> range(byte @Nullable [] from, byte @Nullable [] to) {
    return range(KeyRange.of(from, to));
  }

  /**
   * The entries of a range, in the order of their keys' unsigned bytes, fetched as they are
   * iterated. It is no snapshot: each key is read at some moment of the iteration. So a key that
   * exists throughout comes exactly once, and one that is added or removed meanwhile at most once.
   * That holds across restarts, failovers and moves of shards.
   *
   * <p>A node builds its index for the first range that it sees. The iterator throws {@link
   * UnavailableException} if that outlasts the time-out, and {@link StoreFullException} if the node
   * has no room for the index.
   */
  public Iterable<Entry> range(KeyRange range) {
    requireNonNull(range, "range");
    return () -> new RangeRead(driver, range).iterator();
  }

  /**
   * Follows the keys that start with the prefix. The watch sees every change that is committed
   * after this returns.
   */
  public Watch watch(byte[] prefix) {
    return Watch.open(driver, Calls.checkPrefix(prefix).clone());
  }

  /**
   * Goes on from the {@link Watch#cursor} of an earlier watch of this prefix, in any process.
   *
   * @throws ChangesLostException if the store does not have all the changes since
   * @throws InvalidRequestException if the cursor is damaged, or is of another prefix
   */
  public Watch watch(byte[] prefix, byte[] cursor) {
    return Watch.resume(driver, Calls.checkPrefix(prefix).clone(), cursor);
  }

  /**
   * Ends the client's links and threads, and frees its memory outside the heap. Calls that are in
   * flight fail. A callback may call this, and one that is blocked does not hold it up.
   */
  @Override
  public void close() {
    driver.close();
  }

  /** Says which node and fabric are in use, and why. */
  @Override
  public String toString() {
    Route route = driver.route();
    return "BatonClient[" + route.node() + " on " + route.fabric() + ": " + route.reason() + "]";
  }

  ClientDriver driver() {
    return driver;
  }

  private long put(byte[] key, byte[] value, long ttlMs) {
    try (BlockingCall blocking = calls.take()) {
      Calls.put(blocking.call, key, value, Request.ANY_VERSION, ttlMs);
      return blocking.run().version();
    }
  }

  private OptionalLong putIf(byte[] key, byte[] value, long condition, long ttlMs) {
    try (BlockingCall blocking = calls.take()) {
      Calls.put(blocking.call, key, value, condition, ttlMs);
      return Calls.newVersion(blocking.run());
    }
  }

  private long increment(byte[] key, long delta, long ttlMs) {
    try (BlockingCall blocking = calls.take()) {
      Calls.increment(blocking.call, key, delta, ttlMs);
      return blocking.run().number();
    }
  }

  private boolean expire(byte[] key, long ttlMs) {
    try (BlockingCall blocking = calls.take()) {
      Calls.expire(blocking.call, key, ttlMs);
      return blocking.run().found();
    }
  }

  private boolean deleteIf(byte[] key, long condition) {
    try (BlockingCall blocking = calls.take()) {
      Calls.delete(blocking.call, key, condition);
      return blocking.run().found();
    }
  }

  /** A client's settings. A bad one is refused at once, with an {@link InvalidRequestException}. */
  public static final class Builder {
    private List<InetSocketAddress> nodes = NodeAddresses.parse(NodeAddresses.DEFAULT);
    private String fabric = DialSettings.AUTO;
    private Duration timeout = DialSettings.DEFAULT_TIMEOUT;
    private Secret secret = Secret.NONE;
    private TlsMode tls = TlsMode.AUTO;
    private Trust trust = Trust.ANY;
    private List<InetAddress> rdmaAddresses = List.of();

    private Builder() {}

    /**
     * {@code HOST:PORT,HOST:PORT}, tried in order; one node of a cluster leads to the rest. The
     * default is {@code 127.0.0.1:7400}.
     */
    public Builder nodes(String nodes) {
      this.nodes = checked(() -> NodeAddresses.parse(nodes));
      return this;
    }

    /**
     * {@code shm}, {@code rdma} or {@code tcp}, which is then used or fails with the cause; or the
     * default, {@code auto}, for the first of them that works. shm is shared memory, and reaches
     * only nodes on this host; {@code auto} chooses for each node.
     */
    public Builder fabric(String fabric) {
      this.fabric = checked(() -> DialSettings.checkFabric(fabric));
      return this;
    }

    /**
     * {@code IP,IP}: the addresses of this host that rdma may use. The default is all that have an
     * RDMA device. {@link #connect} refuses one that has none, unless the fabric is shm or tcp.
     */
    public Builder rdmaAddresses(String addresses) {
      rdmaAddresses = checked(() -> DialSettings.parseRdmaAddresses(addresses));
      return this;
    }

    /** How long connecting, and each call, may take. The default is 5 s. */
    public Builder timeout(Duration timeout) {
      if (!DialSettings.allowsTimeout(timeout)) {
        throw new InvalidRequestException(
            "the time-out is " + timeout + "; it must be from 1 ms to a year");
      }
      this.timeout = timeout;
      return this;
    }

    /**
     * A user's secret, or the contents of the node's {@code --secret-file}. White space around it
     * is ignored.
     */
    public Builder secret(byte[] secret) {
      this.secret = checked(() -> Secret.of(secret));
      return this;
    }

    /**
     * When the client asks for TLS: {@code always}, {@code off}, or the default, {@code auto}, for
     * every address but loopback. A node may ask for it too. Whoever asks accepts nothing less.
     */
    public Builder tls(String mode) {
      tls = checked(() -> TlsMode.parse(mode));
      return this;
    }

    /**
     * Certificates in PEM. Unless TLS is off it is then used, and one of them must have issued the
     * node's, for the name or address that is dialled. Otherwise the node proves itself by the
     * secret alone.
     */
    public Builder tlsCa(byte[] pem) {
      trust = checked(() -> Trust.inAuthorities(pem));
      return this;
    }

    /** Returns once a node has answered, or throws why none did. */
    public BatonClient connect() {
      DialSettings settings =
          new DialSettings(fabric, Credentials.of(secret, tls, trust), timeout, 1, rdmaAddresses);
      ClientDriver driver = new ClientDriver(nodes, checked(settings::checked));
      driver.connect();
      return new BatonClient(driver);
    }

    private static <T> T checked(Supplier<T> setting) {
      try {
        return setting.get();
      } catch (IllegalArgumentException e) {
        throw new InvalidRequestException(String.valueOf(e.getMessage()));
      }
    }
  }
}
