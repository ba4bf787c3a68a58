/* SPDX-License-Identifier: MIT */
#include "bpf/hooks.h"

#include <bpf/btf.h>
#include <string.h>

#include "common/base/cleanup.h"

static bool has_hook(const struct btf *kernel, const char *prefix, const char *hook, unsigned btf_kind) {
        char name[96];

        snprintf(name, sizeof(name), "%s%s", prefix, hook);
        return btf__find_by_name_kind(kernel, name, btf_kind) >= 0;
}

int hooks_choose(struct bpf_object *object, HookKind kind, Text *missing) {
        struct btf *kernel = btf__load_vmlinux_btf();
        struct bpf_program *program;

        if (!kernel)
                return or_errno(-1);
        bpf_object__for_each_program(program, object) {
                const char *section = bpf_program__section_name(program), *hook = strchr(section, '/') + 1;
                bool is_tracepoint = section[0] == 't',
                     exists = is_tracepoint ? has_hook(kernel, "btf_trace_", hook, BTF_KIND_TYPEDEF)
                                            : has_hook(kernel, "", hook, BTF_KIND_FUNC);

                if (!exists || section[0] == (kind == HOOKS_FENTRY ? 'k' : 'f'))
                        bpf_program__set_autoload(program, false);
                /* A function that gains an inline wrapper gains two underscores. Both names are hooked. */
                if (!exists && hook[0] != '_' && !has_hook(kernel, "__", hook, BTF_KIND_FUNC) &&
                    !strstr(missing->buffer, hook))
                        text_add(missing, "%s%s", missing->length > 0 ? ", " : "", hook);
        }
        btf__free(kernel);
        return 0;
}
