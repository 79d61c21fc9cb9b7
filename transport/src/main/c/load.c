/*
 * Lets DiSNI find this library after it was loaded from a temporary file.
 *
 * NativeDispatcher calls System.loadLibrary("disni"), which searches only the library path. Before
 * it searches, though, the JVM looks for JNI_OnLoad_disni among the process's global symbols, and
 * takes the library as built in when that is there.
 */
#include <dlfcn.h>
#include <jni.h>
#include <stddef.h>

/* Any address that is certain to lie in this file, whatever other libraries export. */
static const char anchor;

JNIEXPORT jint JNICALL JNI_OnLoad_disni(JavaVM *vm, void *reserved) {
  (void)vm;
  (void)reserved;
  return JNI_VERSION_1_8;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
  (void)vm;
  (void)reserved;
  /* The JVM opens libraries with local symbols. Opening it again makes them global. */
  Dl_info library;
  if (dladdr(&anchor, &library) == 0 ||
      dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL) == NULL) {
    return JNI_ERR;
  }
  return JNI_VERSION_1_8;
}
