/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/store.h"

/* Sets Rule.fingerprint. Returns false if memory has run out. */
bool fingerprint_rule(Store *store, unsigned index);
