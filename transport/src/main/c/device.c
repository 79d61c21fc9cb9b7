/* What a device context says about itself, and letting go of those that are gone. */
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "dispatcher.h"

DISPATCHER(jint, getContextFd, jlong context) {
  return ((const struct ibv_context *)to_pointer(context))->cmd_fd;
}

DISPATCHER(jint, getContextNumCompVectors, jlong context) {
  return ((const struct ibv_context *)to_pointer(context))->num_comp_vectors;
}

/* The IBV_ODP_SUPPORT_* bits for reliable connections, or -1 without on-demand paging. */
DISPATCHER(jint, queryOdpSupport, jlong context) {
  struct ibv_device_attr_ex device = {0};
  if (ibv_query_device_ex(to_pointer(context), NULL, &device) != 0 ||
      !(device.odp_caps.general_caps & IBV_ODP_SUPPORT)) {
    return -1;
  }
  return (jint)device.odp_caps.per_transport_caps.rc_odp_caps;
}

/* Baton's one addition to DiSNI's methods. Listing the devices makes librdmacm see which have gone. */
JNIEXPORT void JNICALL Java_io_batonkv_transport_rdma_NativeLibrary_rescanDevices(JNIEnv *env,
                                                                                  jclass type) {
  (void)env;
  (void)type;
  struct ibv_context **devices = rdma_get_devices(NULL);
  if (devices != NULL) {
    rdma_free_devices(devices);
  }
}
