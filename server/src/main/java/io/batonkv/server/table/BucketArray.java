package io.batonkv.server.table;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;

/** The size of a shard's part of the region: so many buckets, of so many bytes. */
public record BucketArray(long buckets, int bucketBytes) {
  public BucketArray {
    if (bucketBytes < Bucket.MIN_BYTES
        || bucketBytes > Bucket.MAX_BYTES
        || bucketBytes % Long.BYTES != 0
        || buckets < 1
        || buckets > RegionLayout.MAX_BYTES) {
      throw new IllegalArgumentException(buckets + " buckets of " + bucketBytes + " bytes");
    }
  }

  long bytes() {
    return buckets * bucketBytes;
  }
}
