package io.batonkv.server.engine;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.Map;
import net.openhft.posix.PosixAPI;
import net.openhft.posix.PosixRuntimeException;

/** The real system calls, except that mappings are counted and can be refused. */
final class RationedPosix {
  private final Map<Long, Long> bytesByAddress = new HashMap<>();
  private int mappingsLeft = Integer.MAX_VALUE;

  PosixAPI api() {
    return (PosixAPI)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {PosixAPI.class},
            (proxy, method, arguments) -> call(method, arguments));
  }

  void refuseAfter(int mappings) {
    mappingsLeft = mappings;
  }

  long mappedBytes() {
    return bytesByAddress.values().stream().mapToLong(Long::longValue).sum();
  }

  private Object call(Method method, Object[] arguments) throws ReflectiveOperationException {
    boolean maps = method.getName().equals("mmap");
    if (maps && mappingsLeft-- <= 0) {
      throw new PosixRuntimeException("ENOMEM");
    }
    Object result = method.invoke(PosixAPI.posix(), arguments);
    if (maps) {
      bytesByAddress.put((Long) result, (Long) arguments[1]);
    } else if (method.getName().equals("munmap") && result.equals(0)) {
      bytesByAddress.remove(arguments[0], arguments[1]);
    }
    return result;
  }
}
