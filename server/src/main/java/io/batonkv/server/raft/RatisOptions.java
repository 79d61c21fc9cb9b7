package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.ratis.RaftConfigKeys;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.util.SizeInBytes;
import org.apache.ratis.util.TimeDuration;

/** Ratis's settings, for one small value that seldom changes. Its defaults are for bulk data. */
final class RatisOptions {
  private static final int SNAPSHOT_EVERY_ENTRIES = 64;
  private static final SizeInBytes BUFFER = SizeInBytes.valueOf(1 << 20);
  private static final TimeDuration NEVER = TimeDuration.valueOf(36_500, TimeUnit.DAYS);

  private final RaftProperties properties = new RaftProperties();
  private final TimeDuration minTimeout;
  private final TimeDuration maxTimeout;
  private final long shortMs;

  RatisOptions(Settings settings, Path storage) {
    long minMs = settings.minElectionTimeout().toMillis();
    shortMs = settings.shortWait().toMillis();
    minTimeout = millis(minMs);
    maxTimeout = millis(minMs * 5 / 3);
    RaftConfigKeys.Rpc.setType(properties, new RatisRpc.Type());
    RaftServerConfigKeys.setStorageDir(properties, List.of(storage.toFile()));
    setTimes();
    setStorage();
    RaftServerConfigKeys.ThreadPool.setProxySize(properties, 1);
    RaftServerConfigKeys.ThreadPool.setClientSize(properties, 1);
    // One thread delivers entries, and waits for each batch, so they are in order already.
    RaftServerConfigKeys.Log.setAppendEntriesComposeEnabled(properties, false);
  }

  RaftProperties properties() {
    return properties;
  }

  /**
   * A sole voter has nobody to wait for. Ratis reads this anew for each timeout, on its own
   * threads, until the server first knows a leader or loses an election.
   */
  void campaignAtOnce(boolean atOnce) {
    // The maximum rises first, so that a running server never finds it below the minimum.
    RaftServerConfigKeys.Rpc.setFirstElectionTimeoutMax(
        properties, millis(atOnce ? 5 : shortMs * 5 / 3));
    RaftServerConfigKeys.Rpc.setFirstElectionTimeoutMin(properties, millis(atOnce ? 5 : shortMs));
  }

  /**
   * One setting is both the pause of the JVM after which a leader steps down, and the time for
   * which it then may not campaign. The server reads it for the first, and later its division for
   * the second, so a call between the two turns both off.
   */
  void allowCampaignAfterStepDown() {
    RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(properties, TimeDuration.ZERO);
  }

  private void setTimes() {
    RaftServerConfigKeys.Rpc.setTimeoutMin(properties, minTimeout);
    RaftServerConfigKeys.Rpc.setTimeoutMax(properties, maxTimeout);
    // Between calls to a peer that is down. It must hear from the leader before it would campaign.
    RaftServerConfigKeys.Rpc.setSleepTime(properties, millis(Math.max(1, shortMs / 3)));
    RaftServerConfigKeys.setStagingTimeout(properties, maxTimeout.add(millis(3000)));
    RaftServerConfigKeys.LeaderElection.setPreVote(properties, true);
    RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(properties, NEVER);
    RaftServerConfigKeys.setCloseThreshold(properties, NEVER);
    // No request is ever sent twice.
    RaftServerConfigKeys.RetryCache.setExpiryTime(properties, millis(5000));
  }

  private void setStorage() {
    RaftServerConfigKeys.Log.setSegmentSizeMax(properties, SizeInBytes.valueOf(512 << 10));
    RaftServerConfigKeys.Log.setPreallocatedSize(properties, SizeInBytes.valueOf(64 << 10));
    RaftServerConfigKeys.Log.Appender.setBufferByteLimit(properties, BUFFER);
    RaftServerConfigKeys.Log.Appender.setSnapshotChunkSizeMax(properties, BUFFER);
    // Ratis adds a length and a checksum to an entry.
    RaftServerConfigKeys.Log.setWriteBufferSize(
        properties, SizeInBytes.valueOf(BUFFER.getSize() + 8));
    // With one entry unsynced at a time, a fault in any but the last is damage, and not a crash.
    RaftServerConfigKeys.Log.setForceSyncNum(properties, 1);
    // Recording the commit index would cost a second sync for each change.
    RaftServerConfigKeys.Log.setLogMetadataEnabled(properties, false);
    RaftServerConfigKeys.Snapshot.setAutoTriggerEnabled(properties, true);
    RaftServerConfigKeys.Snapshot.setAutoTriggerThreshold(properties, SNAPSHOT_EVERY_ENTRIES);
    RaftServerConfigKeys.Snapshot.setTriggerWhenStopEnabled(properties, false);
    // A dead voter must not hold the log, and one that is a little behind should need no snapshot.
    RaftServerConfigKeys.Log.setPurgeUptoSnapshotIndex(properties, true);
    RaftServerConfigKeys.Log.setPurgePreservationLogNum(properties, SNAPSHOT_EVERY_ENTRIES / 4);
    RaftServerConfigKeys.Log.setPurgeGap(properties, 1);
  }

  private static TimeDuration millis(long ms) {
    return TimeDuration.valueOf(ms, TimeUnit.MILLISECONDS);
  }
}
