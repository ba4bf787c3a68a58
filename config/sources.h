/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/config_source.h"
#include "config/section.h"

#define DROP_INS_MAX 256

/* Returns the sections of the role, the main file and conf.d, in that order and not yet merged. */
SectionList read_sources(const ConfigSource *source, char ret_role[CONFIG_NAME_MAX], Messages *messages);
