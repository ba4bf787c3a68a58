/* SPDX-License-Identifier: MIT */
#include "sense/fd_cache.h"

#include <fcntl.h>

#include "common/base/cleanup.h"

typedef struct Request {
        char *buffer;
        size_t size;
        LineVisitor visit; /* instead of the buffer */
        void *userdata;
} Request;

/* The folder itself is kept too, so a file that it lacks costs one call. */
static const char folder_name[] = ".";

static CachedFd *find(const Folder *folder, const char *name) {
        FdCache *fd_cache = folder->fd_cache;

        for (CachedFd *file = fd_cache->files; file < fd_cache->files + fd_cache->count; file++) {
                if (file->cgroup_id == folder->cgroup->id && file->name == name) {
                        file->used_usec = folder->now_usec;
                        return file;
                }
        }
        return NULL;
}

static void keep_or_close(const Folder *folder, const char *name, int fd) {
        FdCache *fd_cache = folder->fd_cache;

        if (fd_cache->count < (folder->is_busy ? CACHED_FDS_MAX : CACHED_FDS_MAX / 2))
                fd_cache->files[fd_cache->count++] =
                        (CachedFd){ folder->cgroup->id, name, fd, folder->now_usec };
        else
                close(fd);
}

int folder_fd(Folder *folder) {
        if (folder->fd != -EBADF)
                return folder->fd;
        const CachedFd *kept = find(folder, folder_name);

        folder->is_kept = kept != NULL;
        folder->fd =
                kept ? kept->fd : cgroup_open_exactly(folder->fs, folder->cgroup->path, folder->cgroup->id);
        return folder->fd;
}

void folder_close(Folder *folder) {
        if (folder->fd >= 0 && !folder->is_kept)
                keep_or_close(folder, folder_name, folder->fd);
        folder->fd = -EBADF;
}

static void drop(FdCache *fd_cache, CachedFd *file) {
        close(file->fd);
        *file = fd_cache->files[--fd_cache->count];
}

void fd_cache_close_unused(FdCache *fd_cache, uint64_t since_usec) {
        for (unsigned i = fd_cache->count; i-- > 0;)
                if (fd_cache->files[i].used_usec < since_usec)
                        drop(fd_cache, &fd_cache->files[i]);
}

static int fulfil(int fd, const Request *request) {
        return request->visit ? file_reread_lines(fd, request->visit, request->userdata)
                              : file_reread(fd, request->buffer, request->size);
}

static int serve(Folder *folder, const char *name, const Request *request) {
        CachedFd *file = find(folder, name);

        if (file) {
                int r = fulfil(file->fd, request);

                if (r >= 0)
                        return r;
                /* It went with its controller, and may be back as a new file. */
                drop(folder->fd_cache, file);
        }
        if (folder_fd(folder) < 0)
                return folder->fd;
        _cleanup_close_ int fd = or_errno(openat(folder->fd, name, O_RDONLY | O_CLOEXEC));
        int r = fd < 0 ? fd : fulfil(fd, request);
        if (r >= 0)
                keep_or_close(folder, name, take_fd(&fd));
        return r;
}

int folder_read(Folder *folder, const char *name, char *buffer, size_t size) {
        buffer[0] = '\0';
        return serve(folder, name, &(Request){ .buffer = buffer, .size = size });
}

int folder_read_number(Folder *folder, const char *name, uint64_t *ret) {
        char text[32];
        int r = folder_read(folder, name, text, sizeof(text));

        if (r >= 0)
                *ret = text_number(text);
        return r;
}

int folder_each_line(Folder *folder, const char *name, LineVisitor visit, void *userdata) {
        return serve(folder, name, &(Request){ .visit = visit, .userdata = userdata });
}
