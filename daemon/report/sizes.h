/* SPDX-License-Identifier: MIT */
#pragma once

/* The answer to "reliefctl sizes". */

#include <jansson.h>

#include "daemon/learnt.h"

json_t *sizes_build(const Learnt *learnt, const Frame *frame);
