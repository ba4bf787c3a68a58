/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/model/config.h"
#include "tools/reliefctl/doctor/checks.h"

/* That each webhook has its URL, and that no file shows one to every user. */
void check_webhooks(json_t *checks, const Config *config);
