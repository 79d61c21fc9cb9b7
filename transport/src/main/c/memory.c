/* Protection domains and registered memory. */
#include <infiniband/verbs.h>
#include <string.h>

#include "dispatcher.h"

static void store_u32(jlong address, uint32_t value) {
  memcpy(to_pointer(address), &value, sizeof value);
}

DISPATCHER(jlong, allocPd, jlong context) {
  struct ibv_pd *pd = UNINTERRUPTED(ibv_alloc_pd(to_pointer(context)), NULL);
  if (pd == NULL) {
    throw_io(env, errno, "ibv_alloc_pd");
  }
  return to_handle(pd);
}

DISPATCHER(jint, deallocPd, jlong pd) { return ibv_dealloc_pd(to_pointer(pd)); }

DISPATCHER(jint, getPdHandle, jlong pd) {
  return (jint)((const struct ibv_pd *)to_pointer(pd))->handle;
}

DISPATCHER(jlong, regMr, jlong pd, jlong address, jint length, jint access, jlong lkey_out,
           jlong rkey_out, jlong handle_out) {
  if (length < 0) {
    throw_io(env, EINVAL, "ibv_reg_mr of %d bytes", length);
    return 0;
  }
  struct ibv_mr *mr =
      UNINTERRUPTED(ibv_reg_mr(to_pointer(pd), to_pointer(address), (size_t)length, access), NULL);
  if (mr == NULL) {
    throw_io(env, errno, "ibv_reg_mr of %d bytes", length);
    return 0;
  }
  store_u32(lkey_out, mr->lkey);
  store_u32(rkey_out, mr->rkey);
  store_u32(handle_out, mr->handle);
  return to_handle(mr);
}

/* EIO means that the device has gone, and the kernel has already unpinned the memory. */
DISPATCHER(void, deregMr, jlong mr) {
  int error = UNINTERRUPTED(ibv_dereg_mr(to_pointer(mr)), EINTR);
  if (error != 0 && error != EIO) {
    throw_io(env, error, "ibv_dereg_mr");
  }
}

/* Faults in part of a region that was registered for on-demand paging. */
DISPATCHER(jint, expPrefetchMr, jlong mr_handle, jlong address, jint length) {
  const struct ibv_mr *mr = to_pointer(mr_handle);
  struct ibv_sge range = {.addr = (uint64_t)address, .length = (uint32_t)length, .lkey = mr->lkey};
  int error = UNINTERRUPTED(
      ibv_advise_mr(mr->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, &range, 1), EINTR);
  if (error != 0) {
    throw_io(env, error, "ibv_advise_mr of %d bytes", length);
  }
  return error;
}
