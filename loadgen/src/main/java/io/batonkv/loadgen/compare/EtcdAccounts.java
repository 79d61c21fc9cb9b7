package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.loadgen.compare.StoreProcess.Data;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.load.Transfer;
import io.batonkv.loadgen.load.VerifiableValues;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;

/** One client's transactions on accounts in etcd. The fields' numbers are from its rpc.proto. */
final class EtcdAccounts implements Closeable {
  // TxnRequest, and its RequestOp and Compare.
  private static final int IF = 1;
  private static final int THEN = 2;
  private static final int ELSE = 3;
  private static final int RANGE = 1;
  private static final int PUT = 2;
  private static final int SERIALIZABLE = 7;
  private static final int COMPARE_TARGET = 2;
  private static final int TARGET_REVISION = 2;
  private static final int COMPARE_KEY = 3;
  private static final int COMPARE_REVISION = 6;

  // TxnResponse, and its RangeResponse and KeyValue.
  private static final int SUCCEEDED = 2;
  private static final int RESPONSES = 3;
  private static final int ENTRIES = 2;
  private static final int KEY = 1;
  private static final int REVISION = 3;
  private static final int VALUE = 5;

  /** A batch stays within one frame of HTTP/2, and within etcd's 128 operations. */
  private static final int BATCH_BYTES = 12_000;

  private static final int BYTES_BESIDE_A_VALUE = 100;

  private final EtcdLink link;

  EtcdAccounts(InetSocketAddress leader) throws IOException {
    link = new EtcdLink(leader, "Txn");
  }

  /** Writes every account, with a balance of zero. */
  void open(Data data) throws IOException {
    ByteBuffer value = ByteBuffer.allocate(data.valueBytes());
    for (int key = 0; key < data.keys(); ) {
      ProtoMessage batch = new ProtoMessage();
      for (int end = batchEnd(key, data); key < end; key++) {
        VerifiableValues.write(key, 0, value, data.valueBytes());
        batch.add(THEN, put(Keys.name(key).getBytes(US_ASCII), value.array()));
      }
      call(batch);
    }
  }

  long total(Data data) throws IOException {
    long total = 0;
    for (int key = 0; key < data.keys(); ) {
      ProtoMessage batch = new ProtoMessage();
      for (int end = batchEnd(key, data); key < end; key++) {
        batch.add(THEN, get(Keys.name(key).getBytes(US_ASCII)));
      }
      for (ProtoMessage entry : entriesOf(call(batch))) {
        byte[] value = entry.first(VALUE).bytes();
        total += VerifiableValues.stampOf(ByteBuffer.wrap(value), 0, value.length);
      }
    }
    return total;
  }

  /**
   * Reads both accounts in one call, and commits in a second. A commit that meets a conflict reads
   * them again, so each further try takes one call.
   */
  void commit(Transfer transfer) throws IOException {
    ProtoMessage reads = new ProtoMessage();
    transfer.accounts.forEach(account -> reads.add(THEN, get(account.key)));
    ProtoMessage reply = call(reads);
    do {
      List<ProtoMessage> entries = entriesOf(reply);
      ProtoMessage commit = new ProtoMessage();
      for (int i = 0; i < transfer.accounts.size(); i++) {
        Transfer.Account account = transfer.accounts.get(i);
        if (!account.accept(entries.get(i).first(VALUE).bytes())) {
          throw new IOException("in etcd, " + account.complaint());
        }
        commit
            .add(IF, unchanged(account.key, entries.get(i).number(REVISION)))
            .add(THEN, put(account.key, account.newValue))
            .add(ELSE, get(account.key));
      }
      reply = call(commit);
    } while (reply.number(SUCCEEDED) == 0);
  }

  @Override
  public void close() throws IOException {
    link.close();
  }

  private ProtoMessage call(ProtoMessage request) throws IOException {
    link.start(request);
    return link.await().message();
  }

  private static int batchEnd(int key, Data data) {
    return Math.min(data.keys(), key + BATCH_BYTES / (data.valueBytes() + BYTES_BESIDE_A_VALUE));
  }

  /** The commit validates what was read, so the read can spare etcd a round of Raft. */
  private static ProtoMessage get(byte[] key) {
    return new ProtoMessage().add(RANGE, new ProtoMessage().add(KEY, key).add(SERIALIZABLE, 1));
  }

  private static ProtoMessage put(byte[] key, byte[] value) {
    return new ProtoMessage().add(PUT, EtcdCluster.putRequest(key, value));
  }

  private static ProtoMessage unchanged(byte[] key, long revision) {
    return new ProtoMessage()
        .add(COMPARE_TARGET, TARGET_REVISION)
        .add(COMPARE_KEY, key)
        .add(COMPARE_REVISION, revision);
  }

  private static List<ProtoMessage> entriesOf(ProtoMessage reply) {
    return reply.all(RESPONSES).stream().map(each -> each.first(RANGE).first(ENTRIES)).toList();
  }
}
