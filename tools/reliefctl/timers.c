/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/timers.h"

#include <systemd/sd-bus.h>

#include "common/base/cleanup.h"
#include "common/protocol/json.h"
#include "config/words.h"

#define SYSTEMD "org.freedesktop.systemd1"

int timers_find(json_t *timers) {
        _cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *units = NULL;
        const char *timer, *object;
        int r = sd_bus_open_system(&bus);

        if (r >= 0)
                r = sd_bus_call_method(bus, SYSTEMD, "/org/freedesktop/systemd1", SYSTEMD ".Manager",
                                       "ListUnitsByPatterns", NULL, &units, "asas", 1, "active", 1,
                                       "*.timer");
        if (r >= 0)
                r = sd_bus_message_enter_container(units, 'a', "(ssssssouso)");
        while (r > 0 && (r = sd_bus_message_read(units, "(ssssssouso)", &timer, NULL, NULL, NULL, NULL, NULL,
                                                 &object, NULL, NULL, NULL)) > 0) {
                _cleanup_free_ char *unit = NULL;

                if (sd_bus_get_property_string(bus, SYSTEMD, object, SYSTEMD ".Timer", "Unit", NULL, &unit) >=
                            0 &&
                    text_has_suffix(unit, ".service"))
                        json_object_set_new(timers, unit, json_name(timer));
        }
        return r;
}
