/* SPDX-License-Identifier: MIT */
#pragma once

/* Chooses which of an object's programs to load. hooks.bpf.h makes them. */

#include <bpf/libbpf.h>

#include "common/base/text.h"

typedef enum HookKind {
        HOOKS_FENTRY,
        HOOKS_KPROBE, /* slower, and for kernels where fentry cannot attach, such as arm64's before 6.4 */
} HookKind;

/* Leaves out the programs of the other kind, and those whose hook this kernel lacks. The latter are named in
 * `missing`. Returns 0 or -errno. */
int hooks_choose(struct bpf_object *object, HookKind kind, Text *missing);
