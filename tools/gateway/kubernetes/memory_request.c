/* SPDX-License-Identifier: MIT */
#include "tools/gateway/kubernetes/memory_request.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/units.h"
#include "common/protocol/json.h"

/* More than any host has, and little enough that two of them can be added. */
#define REQUEST_MAX (UINT64_C(1) << 61)

/* A quantity such as "64Mi", "1.5G", "129e6" or "100m", rounded up. 0 if it is none. */
static uint64_t bytes_of(const char *quantity) {
        static const struct {
                const char *suffix;
                double times, per;
        } units[] = {
                { "", 1, 1 },        { "n", 1, 1e9 },     { "u", 1, 1e6 },     { "m", 1, 1e3 },
                { "k", 1e3, 1 },     { "M", 1e6, 1 },     { "G", 1e9, 1 },     { "T", 1e12, 1 },
                { "P", 1e15, 1 },    { "E", 1e18, 1 },    { "Ki", 0x1p10, 1 }, { "Mi", 0x1p20, 1 },
                { "Gi", 0x1p30, 1 }, { "Ti", 0x1p40, 1 }, { "Pi", 0x1p50, 1 }, { "Ei", 0x1p60, 1 },
        };
        char *suffix;
        double number = strtod(quantity, &suffix);

        for (size_t i = 0; number > 0 && i < sizeof(units) / sizeof(units[0]); i++) {
                if (strcmp(suffix, units[i].suffix) != 0)
                        continue;
                double bytes = number * units[i].times / units[i].per;

                if (bytes >= (double)REQUEST_MAX)
                        return REQUEST_MAX;
                return (uint64_t)bytes + ((double)(uint64_t)bytes < bytes);
        }
        return 0;
}

static uint64_t sum(uint64_t a, uint64_t b) {
        return min_u64(a + b, REQUEST_MAX);
}

/* Of a container, or of a pod's spec. */
static uint64_t own_request(const json_t *owner) {
        return bytes_of(
                string_at(json_object_get(json_object_get(owner, "resources"), "requests"), "memory"));
}

/* An init container runs beside the sidecars that are listed before it; the others run beside them all. */
static uint64_t containers_request(const json_t *spec) {
        uint64_t running = 0, starting = 0;
        const json_t *container;
        size_t i;

        json_array_foreach(json_object_get(spec, "initContainers"), i, container) {
                uint64_t with_sidecars = sum(running, own_request(container));

                starting = max_u64(starting, with_sidecars);
                if (strcmp(string_at(container, "restartPolicy"), "Always") == 0)
                        running = with_sidecars;
        }
        json_array_foreach(json_object_get(spec, "containers"), i, container)
                running = sum(running, own_request(container));
        return max_u64(running, starting);
}

json_int_t pod_memory_request(const json_t *spec) {
        uint64_t bytes = own_request(spec) ?: containers_request(spec);

        /* As for the kubelet's evictions, overhead alone is no request. */
        if (bytes == 0)
                return 0;
        return (json_int_t)sum(bytes, bytes_of(string_at(json_object_get(spec, "overhead"), "memory")));
}
