#pragma once

/* Starts a detached thread, or exits. */
void thread_start(void *(*body)(void *), void *userdata);
