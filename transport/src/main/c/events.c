/*
 * Connection and completion channels, and waiting on them with a time-out.
 *
 * Both kinds are non-blocking. An event can vanish between poll() and the read, when its owner is
 * destroyed or librdmacm consumes it itself, and a blocking read would then outlast the time-out.
 */
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "dispatcher.h"

enum { NO_EVENT = -1, NO_LISTENER = -1 };

static const int64_t NS_PER_MS = 1000000;
static const int64_t NEVER = INT64_MAX;

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static int64_t deadline_after(jint timeout_ms) {
  return timeout_ms < 0 ? NEVER : now_ns() + timeout_ms * NS_PER_MS;
}

/* Rounds up, so that a wait never ends early. */
static int poll_timeout_ms(int64_t deadline_ns) {
  if (deadline_ns == NEVER) {
    return -1;
  }
  int64_t left_ns = deadline_ns - now_ns();
  return left_ns <= 0 ? 0 : (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
}

/* False at the deadline, or with an exception pending. */
static bool await_readable(JNIEnv *env, int fd, int64_t deadline_ns) {
  struct pollfd channel = {.fd = fd, .events = POLLIN};
  int ready = UNINTERRUPTED(poll(&channel, 1, poll_timeout_ms(deadline_ns)), -1);
  if (ready < 0) {
    throw_io(env, errno, "poll on an RDMA event channel");
    return false;
  }
  /* A channel whose device is gone stays ready for ever with nothing to read. */
  if (ready > 0 && !(channel.revents & POLLIN)) {
    throw_io(env, channel.revents & POLLNVAL ? EBADF : EIO, "poll on an RDMA event channel");
    return false;
  }
  return ready > 0;
}

static bool may_try_again(int error) { return error == EAGAIN || error == EINTR; }

static bool make_non_blocking(JNIEnv *env, int fd) {
  int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0) {
    throw_io(env, errno, "fcntl(O_NONBLOCK) on an RDMA event channel");
    return false;
  }
  return true;
}

static void store_handle(jlong address, jlong handle) {
  memcpy(to_pointer(address), &handle, sizeof handle);
}

DISPATCHER(jlong, createEventChannel) {
  struct rdma_event_channel *channel = UNINTERRUPTED(rdma_create_event_channel(), NULL);
  if (channel == NULL) {
    throw_io(env, errno, "rdma_create_event_channel");
    return 0;
  }
  if (!make_non_blocking(env, channel->fd)) {
    rdma_destroy_event_channel(channel);
    return 0;
  }
  return to_handle(channel);
}

DISPATCHER(jint, destroyEventChannel, jlong channel) {
  rdma_destroy_event_channel(to_pointer(channel));
  return 0;
}

/*
 * The method declares no IOException, but its only caller does. Reporting a broken channel as a
 * time-out would make that caller spin.
 */
DISPATCHER(jint, getCmEvent, jlong channel_handle, jlong listener_out, jlong id_out,
           jint timeout_ms) {
  struct rdma_event_channel *channel = to_pointer(channel_handle);
  int64_t deadline_ns = deadline_after(timeout_ms);
  while (await_readable(env, channel->fd, deadline_ns)) {
    struct rdma_cm_event *event;
    if (rdma_get_cm_event(channel, &event) == 0) {
      jint type = event->event;
      store_handle(listener_out, event->listen_id ? to_handle(event->listen_id) : NO_LISTENER);
      store_handle(id_out, to_handle(event->id));
      rdma_ack_cm_event(event);
      return type;
    }
    if (!may_try_again(errno)) {
      throw_io(env, errno, "rdma_get_cm_event");
      break;
    }
  }
  return NO_EVENT;
}

/* Java passes only the event's type, which is why getCmEvent acknowledges the event itself. */
DISPATCHER(jint, ackCmEvent, jint type) {
  (void)type;
  return 0;
}

DISPATCHER(jlong, createCompChannel, jlong context) {
  struct ibv_comp_channel *channel =
      UNINTERRUPTED(ibv_create_comp_channel(to_pointer(context)), NULL);
  if (channel == NULL) {
    throw_io(env, errno, "ibv_create_comp_channel");
    return 0;
  }
  if (!make_non_blocking(env, channel->fd)) {
    ibv_destroy_comp_channel(channel);
    return 0;
  }
  return to_handle(channel);
}

DISPATCHER(jint, destroyCompChannel, jlong channel) {
  return ibv_destroy_comp_channel(to_pointer(channel));
}

DISPATCHER(jint, getCqEvent, jlong channel_handle, jint timeout_ms) {
  struct ibv_comp_channel *channel = to_pointer(channel_handle);
  int64_t deadline_ns = deadline_after(timeout_ms);
  while (await_readable(env, channel->fd, deadline_ns)) {
    struct ibv_cq *cq;
    void *cq_context;
    if (ibv_get_cq_event(channel, &cq, &cq_context) == 0) {
      return 0;
    }
    if (!may_try_again(errno)) {
      throw_io(env, errno, "ibv_get_cq_event");
      break;
    }
  }
  return NO_EVENT;
}

DISPATCHER(jint, ackCqEvent, jlong cq, jint events) {
  ibv_ack_cq_events(to_pointer(cq), (unsigned)events);
  return 0;
}
