#pragma once

/* Creates the file if need be. Both exit on failure. */
int lock_open(const char *path);

/* flock(2). Does nothing if fd is negative. */
void lock_change(int fd, int operation);
