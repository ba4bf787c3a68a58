/* SPDX-License-Identifier: MIT */
#pragma once

/* Staying able to run when memory and CPU time are gone. */

#include <pthread.h>

/* Call first: it decides how the heap grows. */
void realtime_prepare(void);

/* Before the large tables are touched, or each would take 2 MiB for the few pages in use. Children inherit
 * it. */
void realtime_refuse_huge_pages(void);

/* Gives back the heap and the libraries' pages that only starting up needed. */
void realtime_drop_startup_pages(void);

/* Gives back what only start-up needed, then locks the code that an emergency runs and every page that is
 * touched from now on. */
void realtime_lock_memory(void);

/* A real-time priority that is ahead of real-time jobs too, or else the highest that is allowed. Any lock
 * that the thread shares with an ordinary one must come from mutex_init_inheriting(). */
void realtime_raise_priority(pthread_t thread);
void realtime_drop_priority(pthread_t thread);

/* The same for the calling thread, also in a child of clone(). Its children get ordinary priority. */
void realtime_raise_own_priority(void);
