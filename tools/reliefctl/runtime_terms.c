/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/runtime_terms.h"

#include "common/model/runtime_layout.h"

#define NO_DISK_LIMIT "which Kubernetes cannot do"

/* The first that matches is taken. */
static const struct {
        const char *setting;
        const char *flag;
        const char *field;
} terms[] = {
        { "MemoryMax= or memory limit", "--memory", "resources.limits.memory" },
        { "MemoryMax=", "--memory", "resources.limits.memory" },
        { "MemoryHigh=", "--memory", "resources.limits.memory" },
        { "MemoryLow=", "--memory-reservation", "resources.requests.memory" },
        { "MemorySwapMax=0", "A --memory-swap equal to --memory", "The kubelet's NoSwap" },
        { "CPUQuota= or CPU limit", "--cpus", "resources.limits.cpu" },
        { "CPUQuota=", "--cpus", "resources.limits.cpu" },
        { "CPUWeight=", "--cpu-shares", "resources.requests.cpu" },
        { "IOReadIOPSMax=, IOWriteIOPSMax=", "--device-read-iops, --device-write-iops", NO_DISK_LIMIT },
        { "IOReadIOPSMax=, IOWriteBandwidthMax=", "--device-read-iops, --device-write-bps", NO_DISK_LIMIT },
        { "LogRateLimitIntervalSec= and LogRateLimitBurst= on its unit", "--log-driver=none",
          "a higher log level" },
};

Terms terms_of(const char *path) {
        RuntimeKind kind = container_around(path).kind;

        if (pod_around(path).kind == RUNTIME_POD)
                return TERMS_POD;
        return kind == RUNTIME_DOCKER || kind == RUNTIME_PODMAN || kind == RUNTIME_NERDCTL ? TERMS_FLAGS
                                                                                           : TERMS_SYSTEMD;
}

const char *in_terms_of(const char *path, const char *text, char *buffer, size_t size) {
        Terms kind = terms_of(path);
        Text out = text_in(buffer, size);

        if (kind == TERMS_SYSTEMD)
                return text;
        while (*text) {
                size_t i = 0;

                while (i < ELEMENTSOF(terms) && !text_after(text, terms[i].setting))
                        i++;
                if (i == ELEMENTSOF(terms)) {
                        text_add(&out, "%c", *text++);
                        continue;
                }
                text_add(&out, "%s", kind == TERMS_POD ? terms[i].field : terms[i].flag);
                text += strlen(terms[i].setting);
        }
        return buffer;
}

const char *runtime_program(const char *path, const Names *names) {
        const char *name = names->container;
        RuntimeKind kind = container_around(path).kind;

        /* Only a name that they allow goes into a command. */
        if (!name[0] || name[0] == '-' ||
            name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")])
                return NULL;
        return kind == RUNTIME_DOCKER ? "docker" : kind == RUNTIME_PODMAN ? "podman" : NULL;
}
