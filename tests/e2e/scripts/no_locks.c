// With LD_PRELOAD, makes every file system one that has no locks. NO_LOCKS is the error's number.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(void) {
  errno = atoi(getenv("NO_LOCKS"));
  return -1;
}

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) return refuse();
  return syscall(SYS_fcntl, descriptor, command, argument);
}

int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));
