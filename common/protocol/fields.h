/* SPDX-License-Identifier: MIT */
#pragma once

/* An event's RELIEF_* fields: one definition for the journal, a command's environment and JSON. */

#include "common/model/event.h"

#define EVENT_FIELDS_MAX 16

/* The name comes without its prefix. The value is other people's text, as it is. TARGET is the chief one
 * alone. */
typedef void (*FieldVisitor)(const char *name, const char *value, void *userdata);
void event_each_field(const Event *event, FieldVisitor visit, void *userdata);
