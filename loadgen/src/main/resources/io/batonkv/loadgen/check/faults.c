// Preloaded into each node of a check, to give it a wrong wall clock and a slow or hung disk.
// The check changes the faults while the node runs, through a file that both have mapped.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)

// FaultLibrary.java has the same layout.
struct faults {
  _Atomic int64_t clock_offset_s;
  _Atomic int64_t sync_delay_ns;
  _Atomic int64_t write_delay_ns;
  _Atomic int64_t calls_delayed;
};

static struct faults *faults;
static int (*next_clock_gettime)(clockid_t, struct timespec *);
static int (*next_fsync)(int);
static int (*next_fdatasync)(int);
static ssize_t (*next_pwrite64)(int, const void *, size_t, off64_t);

__attribute__((constructor)) static void attach(void) {
  next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
  next_fsync = dlsym(RTLD_NEXT, "fsync");
  next_fdatasync = dlsym(RTLD_NEXT, "fdatasync");
  next_pwrite64 = dlsym(RTLD_NEXT, "pwrite64");
  const char *path = getenv("CHECK_FAULTS");
  int file = path ? open(path, O_RDWR) : -1;
  faults = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (faults == MAP_FAILED) {
    perror("cannot map the file that CHECK_FAULTS names");
    _exit(1);
  }
  close(file);
}

static int64_t monotonic_ns(void) {
  struct timespec now;
  next_clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND_NS + now.tv_nsec;
}

// The delay is read again and again, so that a call that hangs goes on when the fault ends.
static void delay(_Atomic int64_t *delay_ns) {
  if (*delay_ns > 0) {
    faults->calls_delayed++;
    for (int64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < *delay_ns;) {
      usleep(2000);
    }
  }
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = next_clock_gettime(clock, time);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    time->tv_sec += faults->clock_offset_s;
  }
  return result;
}

int fsync(int file) {
  delay(&faults->sync_delay_ns);
  return next_fsync(file);
}

int fdatasync(int file) {
  delay(&faults->sync_delay_ns);
  return next_fdatasync(file);
}

// A node writes its log and snapshots with this call, and never a socket or its stderr.
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
  delay(&faults->write_delay_ns);
  return next_pwrite64(file, bytes, count, offset);
}
