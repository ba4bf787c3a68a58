/* SPDX-License-Identifier: MIT */
#pragma once

#include "tools/gateway/answer.h"

/* A non-blocking socket that listens on ADDRESS:PORT; or a negative number, and the answer says why. */
int tcp_listen(const char *address, Answer *ret_answer);
