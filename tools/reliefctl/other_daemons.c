/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/other_daemons.h"

#include <glob.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "tools/reliefctl/output.h"

json_t *other_daemons_find(void) {
        json_t *names = json_array();
        glob_t processes;

        glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
        for (size_t i = 0; i < processes.gl_pathc; i++) {
                ProcessStat stat;
                const char *name = stat.process.name;

                if (process_read_stat((pid_t)text_number(short_name(processes.gl_pathv[i])), &stat) == 0 &&
                    name[0] && !strchr(name, ' ') && text_has_word("earlyoom nohang oomd systemd-oomd", name))
                        json_array_append_new(names, json_string(name));
        }
        globfree(&processes);
        return names;
}
