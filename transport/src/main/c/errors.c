/* Turns error numbers into Java exceptions. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dispatcher.h"

void throw_io(JNIEnv *env, int error, const char *format, ...) {
  char action[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(action, sizeof action, format, arguments);
  va_end(arguments);

  /* %m is strerror(errno) without strerror's shared buffer. */
  char message[512];
  /* Some providers return the number negated. */
  errno = abs(error);
  snprintf(message, sizeof message, "%s: %m", action);

  /* When the class cannot be found, the JVM has already left its own error pending. */
  jclass type = (*env)->FindClass(env, "java/io/IOException");
  if (type != NULL) {
    (*env)->ThrowNew(env, type, message);
  }
}
