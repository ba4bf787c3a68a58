/* SPDX-License-Identifier: MIT */
#include "daemon/realtime.h"

#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/model/units.h"

/* The one above it is left to watchdogs, and to work that nothing may interrupt. */
#define PRIORITY 98

void realtime_prepare(void) {
        /* One for each thread: the loop must not wait for a lock that a starved one holds. */
        mallopt(M_ARENA_MAX, 8);
        /* Fixed, so that the large tables stay untouched mappings however the heap was used before. */
        mallopt(M_MMAP_THRESHOLD, KIB(128));
}

/* The libraries' files add up to more than the daemon may take, and most are there only for start-up. */
static bool is_needed_under_pressure(const char *object) {
        static const char *const needed[] = { "/libc.so", "/libsystemd.so", "/libjansson.so" };

        for (size_t i = 0; i < ELEMENTSOF(needed); i++)
                if (strstr(object, needed[i]))
                        return true;
        return object[0] == '\0';
}

typedef struct Pages {
        void *start;
        size_t length;
} Pages;

static Pages pages_of(const struct dl_phdr_info *object, const ElfW(Phdr) * segment) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, offset = start % (uintptr_t)getpagesize();

        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return (Pages){ (void *)(start - offset), segment->p_filesz + offset };
}

/* The first segment goes last, because it holds this list. */
static int drop_object(struct dl_phdr_info *object, size_t size, void *userdata) {
        Pages first = { 0 };

        (void)size, (void)userdata;
        for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
             segment++) {
                Pages pages = pages_of(object, segment);

                if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
                        continue;
                if (segment->p_offset == 0)
                        first = pages;
                else
                        madvise(pages.start, pages.length, MADV_DONTNEED);
        }
        madvise(first.start, first.length, MADV_DONTNEED);
        return 0;
}

/* Without what only the dynamic linker and an unwinder read: the tables for unwinding end the constants, and
 * where those have a segment after the first, the first holds only symbols and relocations. */
static Pages working_pages_of(const struct dl_phdr_info *object, ElfW(Phdr) segment) {
        for (const ElfW(Phdr) *tables = object->dlpi_phdr; tables < object->dlpi_phdr + object->dlpi_phnum;
             tables++) {
                if (tables->p_type != PT_GNU_EH_FRAME || (segment.p_flags & (PF_X | PF_W)))
                        continue;
                if (tables->p_vaddr - segment.p_vaddr < segment.p_filesz)
                        segment.p_filesz = tables->p_vaddr - segment.p_vaddr;
                else if (segment.p_offset == 0)
                        segment.p_filesz = 0;
        }
        return pages_of(object, &segment);
}

static int lock_object(struct dl_phdr_info *object, size_t size, void *userdata) {
        (void)size, (void)userdata;
        for (unsigned i = 0; i < object->dlpi_phnum && is_needed_under_pressure(object->dlpi_name); i++) {
                Pages pages = working_pages_of(object, object->dlpi_phdr[i]);

                if (object->dlpi_phdr[i].p_type == PT_LOAD)
                        mlock(pages.start, pages.length);
        }
        return 0;
}

void realtime_refuse_huge_pages(void) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

void realtime_drop_startup_pages(void) {
        malloc_trim(0);
        dl_iterate_phdr(drop_object, NULL);
}

void realtime_lock_memory(void) {
        realtime_drop_startup_pages();
        if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) < 0) {
                limitation_set(
                        LIMITATION_MEMORY_LOCK,
                        "Cannot lock memory (%s), so reliefd may be slow when it is short: grant CAP_IPC_LOCK.",
                        error_text(errno));
                return;
        }
        dl_iterate_phdr(lock_object, NULL);
        stack_prefault();
}

/* With no thread, of the calling one. Returns an errno. */
static int set_policy(const pthread_t *thread, int policy, int priority) {
        struct sched_param parameters = { .sched_priority = priority };

        if (thread)
                return pthread_setschedparam(*thread, policy | SCHED_RESET_ON_FORK, &parameters);
        return -or_errno(sched_setscheduler(0, policy | SCHED_RESET_ON_FORK, &parameters));
}

static int raise_priority(const pthread_t *thread) {
        int error = set_policy(thread, SCHED_RR, PRIORITY);
        struct rlimit limit;

        /* Without CAP_SYS_NICE, this limit is the highest that is allowed. */
        if (error == EPERM && getrlimit(RLIMIT_RTPRIO, &limit) == 0 && limit.rlim_max > 0) {
                limit.rlim_cur = limit.rlim_max;
                setrlimit(RLIMIT_RTPRIO, &limit);
                error = set_policy(thread, SCHED_RR, (int)min_u64(limit.rlim_max, PRIORITY));
        }
        return error;
}

void realtime_raise_priority(pthread_t thread) {
        int error = raise_priority(&thread);

        if (error != 0)
                limitation_set(
                        LIMITATION_PRIORITY,
                        "Cannot take real-time priority (%s), so reliefd may be slow when the CPUs are full: grant CAP_SYS_NICE.",
                        error_text(error));
}

void realtime_drop_priority(pthread_t thread) {
        set_policy(&thread, SCHED_OTHER, 0);
}

void realtime_raise_own_priority(void) {
        if (raise_priority(NULL) != 0)
                set_policy(NULL, SCHED_OTHER, 0);
}
