/*
 * The native half of DiSNI: the methods of com.ibm.disni.verbs.impl.NativeDispatcher.
 *
 * Every Java `long` that stands for an object is the C pointer. The library keeps no state of its
 * own, so it is as thread-safe as the rdma-core calls beneath it.
 */
#ifndef BATON_DISPATCHER_H
#define BATON_DISPATCHER_H

#include <errno.h>
#include <jni.h>
#include <stdint.h>

/* Opens the definition of NativeDispatcher._name. JNI spells the leading underscore as "_1". */
#define DISPATCHER(type, name, ...)                                                 \
  JNIEXPORT type JNICALL Java_com_ibm_disni_verbs_impl_NativeDispatcher__1##name(   \
      JNIEnv *env __attribute__((unused)), jobject self __attribute__((unused)), ##__VA_ARGS__)

/* Evaluates to `call`, repeated for as long as a signal makes it return `failure`. */
#define UNINTERRUPTED(call, failure)                  \
  ({                                                  \
    __typeof__(call) result_;                         \
    do {                                              \
      result_ = (call);                               \
    } while (result_ == (failure) && errno == EINTR); \
    result_;                                          \
  })

static inline void *to_pointer(jlong handle) { return (void *)(uintptr_t)handle; }

static inline jlong to_handle(const void *pointer) { return (jlong)(uintptr_t)pointer; }

/* Leaves an IOException pending that reads "<formatted text>: <strerror(error)>". */
void throw_io(JNIEnv *env, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

#endif
