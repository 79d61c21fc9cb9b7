package io.batonkv.server.access;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static io.batonkv.server.access.SecureNodes.verifierOf;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AuthenticationException;
import io.batonkv.client.BatonClient;
import io.batonkv.client.PermissionException;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.access.Users;
import io.batonkv.server.cluster.Clusters;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.resp.RespTestClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Users and secrets come and go while the nodes serve. */
class ReplacementTest {
  private static final byte[] KEY = bytes("app/key");

  @TempDir Path directory;
  private SecureNodes cluster;

  @BeforeEach
  void prepare() {
    cluster = new SecureNodes(directory);
  }

  @AfterEach
  void stop() throws Exception {
    cluster.close();
  }

  @Test
  void aLoneNodeKeepsItsUsersThroughARestartAndIntoItsCluster() throws Exception {
    Path data = directory.resolve("data");
    cluster.start(cluster.settings().dataDir(data));
    String kept = cluster.addUser("kept", Role.WRITE, "app/");
    String gone = cluster.addUser("gone", Role.READ);
    cluster.admin(SECRET).change(UserChange.remove("gone"));
    cluster.connect(kept).put(KEY, KEY);
    cluster.close();

    cluster.start(cluster.settings().dataDir(data));
    assertArrayEquals(KEY, cluster.connect(kept).get(KEY));
    assertThrows(AuthenticationException.class, () -> cluster.connect(gone));
    Node second = cluster.start(cluster.settings());
    BatonClient atSecond =
        cluster.keep(cluster.client(kept).nodes(Endpoints.describe(second.address())).connect());
    assertArrayEquals(KEY, atSecond.get(KEY));
    assertThrows(PermissionException.class, () -> atSecond.get(bytes("other")));
    cluster.close();

    assertFalse(Files.exists(data.resolve("baton.users")));
    assertEquals(
        Set.of("kept"), NodeIdentity.read(new LocalDisk(data)).map().users().byName().keySet());
  }

  @Test
  void onThreeNodesSecretsAreReplacedAndAUserIsRemovedWhileNoOtherCallFails() throws Exception {
    for (int i = 0; i < 3; i++) {
      cluster.start(cluster.settings());
    }
    Clusters.awaitHealthy(cluster.admin(SECRET), 3);
    String steady = cluster.addUser("steady", Role.WRITE);
    String root = cluster.addUser("root", Role.ADMIN);
    BatonClient writer = cluster.connect(steady);
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Long> counted = CompletableFuture.supplyAsync(() -> count(writer, done));

    replaceAndRemoveUser(cluster.admin(root));
    replaceNodesSecret();

    done.set(true);
    assertTrue(Rig.await(counted) > 0);
    Clusters.awaitHealthy(cluster.admin(root), 3);
  }

  @Test
  void aNodeWithNoLeaseShowsItsUsersOnlyThatItHasNone() throws Exception {
    Node first =
        cluster.start(
            cluster.settings().set(Settings.TLS, TlsMode.AUTO).set(Settings.RESP_PORT, 0));
    cluster.start(cluster.settings());
    cluster.start(cluster.settings());
    Clusters.awaitHealthy(cluster.admin(SECRET), 3);
    String root = cluster.addUser("root", Role.ADMIN);
    RespTestClient redis = cluster.keep(new RespTestClient(first));
    assertEquals("+OK", redis.call("AUTH", root));
    cluster.nodes.get(1).closeWithoutHandover();
    cluster.nodes.get(2).closeWithoutHandover();
    Rig.eventually("the lease's end", () -> SecureNodes.metric(first, "lease.held") == 0);

    assertTrue(redis.call("GET", "k").toString().startsWith("-TRYAGAIN the node has no lease"));
    String unknown = root.replaceFirst("root", "added-elsewhere");
    assertTrue(redis.call("AUTH", unknown).toString().startsWith("-TRYAGAIN"));
    // Were MULTI refused, what is pipelined behind it would run singly once the lease is back.
    assertEquals("+OK", redis.call("MULTI"));
    assertTrue(redis.call("EXEC").toString().contains("TRYAGAIN"));
    BatonClient.Builder user = cluster.client(root).timeout(Duration.ofSeconds(1));
    Rig.eventually(
        "a user that waits for the lease, and is then told why",
        () -> {
          long startNs = System.nanoTime();
          String why = assertThrows(UnavailableException.class, user::connect).getMessage();
          assertTrue(System.nanoTime() - startNs > 500_000_000, "it gave up at once: " + why);
          return why.contains("cannot tell who is a user");
        });
    assertEquals(Users.NONE, cluster.admin(root).status().map().users());
  }

  /** Whoever has the old secret could otherwise go on posing as a node on that link. */
  @Test
  void aLinkThatANodeDialledEndsWithTheSecretThatItsPeerProved() throws Exception {
    Node peer = cluster.start(cluster.settings());
    CompletableFuture<IOException> ended = new CompletableFuture<>();
    try (Access access = new Access(new NodeKeys(cluster.settings().build().access()));
        LoopThread thread = new LoopThread("test");
        Dialer dialer =
            new Dialer(thread, new DialSettings("tcp", access.credentials(), Rig.PATIENCE, 1))) {
      Link link =
          Rig.await(AsyncSteps.on(thread, dialer.to(List.of(peer.address()))::connect)).link();
      thread.await(
          () ->
              link.start(
                  new Link.Listener() {
                    @Override
                    public void onMessage(ByteBuffer buffer, int offset, int length) {}

                    @Override
                    public void onWritable() {}

                    @Override
                    public void onClosed(IOException cause) {
                      ended.complete(cause);
                    }
                  }));
      Files.writeString(cluster.secretFile(1), "the secret that replaces it");
      assertEquals("its secret is no longer good", Rig.await(ended).getMessage());
    }
  }

  private void replaceAndRemoveUser(AdminClient admin) throws Exception {
    String first = cluster.addUser("app", Role.WRITE, "app/");
    String second = Secret.generateFor("app");
    BatonClient older = cluster.connect(first);
    admin.change(UserChange.rotate("app", verifierOf(second)));
    BatonClient newer = cluster.connect(second);
    older.put(KEY, KEY);

    admin.change(UserChange.retire("app"));
    assertEnds(older);
    assertArrayEquals(KEY, newer.get(KEY));

    try (Watch watch = newer.watch(bytes("app/"))) {
      admin.change(UserChange.remove("app"));
      assertEnds(newer);
      cluster.connect(SECRET).put(KEY, KEY);
      assertThrows(AuthenticationException.class, () -> watch.poll(Rig.PATIENCE));
    }
    assertEquals(
        "there is no user app",
        assertThrows(IOException.class, () -> admin.change(UserChange.remove("app"))).getMessage());
  }

  private void replaceNodesSecret() throws Exception {
    String next = "the secret that replaces it";
    BatonClient older = cluster.connect(SECRET);
    for (int i = 0; i < 3; i++) {
      Files.writeString(Path.of(cluster.secretFile(i) + ".next"), next + "\r\n");
    }
    for (Node node : cluster.nodes) {
      Rig.eventually("the next secret works", () -> admits(node, next));
    }
    BatonClient newer = cluster.connect(next);
    assertArrayEquals(KEY, older.get(KEY));

    for (int i = 0; i < 3; i++) {
      Files.move(Path.of(cluster.secretFile(i) + ".next"), cluster.secretFile(i), ATOMIC_MOVE);
      Node node = cluster.nodes.get(i);
      Rig.eventually("the old secret has ended", () -> !admits(node, SECRET));
      for (int key = 0; key < 20; key++) {
        newer.put(bytes("key " + key), KEY);
      }
    }
    assertEnds(older);
  }

  private boolean admits(Node node, String secret) {
    try {
      cluster.client(secret).nodes(Endpoints.describe(node.address())).connect().close();
      return true;
    } catch (AuthenticationException e) {
      return false;
    }
  }

  /** Its links are open, so only their end can stop it. */
  private static void assertEnds(BatonClient client) throws Exception {
    Rig.eventually(
        "the client is shut out",
        () -> {
          try {
            client.get(KEY);
            return false;
          } catch (AuthenticationException e) {
            return true;
          }
        });
  }

  private static long count(BatonClient client, AtomicBoolean done) {
    long calls = 0;
    for (; !done.get(); calls++) {
      assertEquals(calls / 64 + 1, client.increment(bytes("counter " + calls % 64), 1));
    }
    return calls;
  }
}
