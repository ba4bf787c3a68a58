/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/model/config.h"
#include "config/config_source.h"

#define DEFAULT_CONFIG_PATH RELIEFD_CONFIG_DIR "/reliefd.ini"

/* Reads the role, the main file and conf.d. Writes every mistake to `messages` as a line
 * "FILE:LINE: what is wrong" and returns NULL if there was one. Warnings go there too, as
 * "FILE:LINE: warning: ...". */
Config *config_load(const ConfigSource *source, FILE *messages);
void config_free(Config *config);

/* Prints a loaded configuration, merged, as an ini file that loads to the same result, but for a
 * stand-in in place of each webhook's "url". */
void config_print(const Config *config, FILE *out);
/* The same, with a stand-in for the API server's URL too. */
void config_print_without_urls(const Config *config, FILE *out);
