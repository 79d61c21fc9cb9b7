package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import com.ibm.disni.verbs.impl.NatCmaIdPrivate;
import com.ibm.disni.verbs.impl.NatIbvCQ;
import com.ibm.disni.verbs.impl.NatIbvPd;
import com.ibm.disni.verbs.impl.NatIbvQP;
import com.ibm.disni.verbs.impl.NativeDispatcher;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.Map;

/** What Baton needs from behind DiSNI's verbs API. It holds for version 2.1, the last. */
final class DisniInternals {
  private DisniInternals() {}

  static NativeDispatcher dispatcher() throws IOException {
    return (NativeDispatcher) read(RdmaCm.open(), "nativeDispatcher");
  }

  /** A channel's ids by {@link #handleOf(RdmaCmId)}. DiSNI adds to it and never removes. */
  static Map<?, ?> idsOf(RdmaEventChannel channel) throws IOException {
    return (Map<?, ?>) read(channel, "idMap");
  }

  static long handleOf(RdmaCmId id) {
    return ((NatCmaIdPrivate) id).getObjId();
  }

  static long handleOf(IbvQP queuePair) {
    return ((NatIbvQP) queuePair).getObjId();
  }

  static long handleOf(IbvPd domain) {
    return ((NatIbvPd) domain).getObjId();
  }

  static long handleOf(IbvCQ queue) {
    return ((NatIbvCQ) queue).getObjId();
  }

  private static Object read(Object owner, String name) throws IOException {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      return requireNonNull(field.get(owner));
    } catch (ReflectiveOperationException e) {
      throw new IOException("RDMA needs DiSNI 2.1, and the class path has another version", e);
    }
  }
}
