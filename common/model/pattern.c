/* SPDX-License-Identifier: MIT */
#include "common/model/pattern.h"

#include <limits.h>
#include <string.h>

#define CGROUP_MOUNT "/sys/fs/cgroup/"

/* Every way to match is followed at once, so no pattern can make the matcher backtrack. */
typedef struct Progress {
        const char *subject;
        size_t length;
        size_t first;               /* the lowest index reached; past length when the match has failed */
        bool reached[PATH_MAX + 1]; /* [i]: the glob so far matches the subject's first i bytes */
} Progress;

/* The length of the token that stands for one byte: a whole [class], or else 1. */
static size_t token_length(const char *token, const char *end) {
        if (*token != '[')
                return 1;

        const char *members = token + 1 + (token[1] == '!' || token[1] == '^');
        const char *closing = members + 1 < end ? memchr(members + 1, ']', end - members - 1) : NULL;
        return closing ? (size_t)(closing + 1 - token) : 1;
}

static bool class_has(const char *members, const char *end, unsigned char byte) {
        while (members < end) {
                bool is_range = members + 2 < end && members[1] == '-';

                if (byte >= (unsigned char)members[0] && byte <= (unsigned char)members[is_range ? 2 : 0])
                        return true;
                members += is_range ? 3 : 1;
        }
        return false;
}

static bool token_matches(const char *token, size_t length, char byte) {
        if (length == 1)
                return *token == '?' ? byte != '/' : *token == byte;

        bool negated = token[1] == '!' || token[1] == '^';
        return byte != '/' && class_has(token + 1 + negated, token + length - 1, byte) != negated;
}

static void take_token(Progress *progress, const char *token, size_t length) {
        size_t before = progress->first;

        progress->first = progress->length + 1;
        for (size_t i = progress->length; i > before; i--) {
                progress->reached[i] =
                        progress->reached[i - 1] && token_matches(token, length, progress->subject[i - 1]);
                if (progress->reached[i])
                        progress->first = i;
        }
}

static void take_star(Progress *progress, bool crosses_levels) {
        for (size_t i = progress->first; i < progress->length; i++)
                if (progress->reached[i] && (crosses_levels || progress->subject[i] != '/'))
                        progress->reached[i + 1] = true;
}

/* Any number of whole levels, none included. */
static void take_levels(Progress *progress) {
        for (size_t i = progress->first; i < progress->length; i++)
                if (progress->subject[i] == '/')
                        progress->reached[i + 1] = true;
}

static bool glob_matches(const char *glob, const char *end, const char *subject) {
        Progress progress; /* no initializer: only the subject's length of it is used */

        progress.subject = subject;
        progress.length = strlen(subject);
        progress.first = 0;
        if (progress.length == 0 || progress.length > PATH_MAX)
                return false;
        memset(progress.reached, 0, progress.length + 1);
        progress.reached[0] = true;

        for (const char *at = glob; at < end && progress.first <= progress.length;) {
                size_t length = strspn(at, "*");

                if (length == 0) {
                        length = token_length(at, end);
                        take_token(&progress, at, length);
                } else if (length > 1 && (at == glob || at[-1] == '/') && at + length < end &&
                           at[length] == '/') {
                        take_levels(&progress);
                        length++;
                } else {
                        take_star(&progress, length > 1);
                }
                at += length;
        }
        return progress.first <= progress.length && progress.reached[progress.length];
}

static const char *below_mount(const char *glob) {
        if (strncmp(glob, CGROUP_MOUNT, strlen(CGROUP_MOUNT)) == 0)
                glob += strlen(CGROUP_MOUNT);
        return glob + strspn(glob, "/");
}

bool pattern_is_anchored(const Pattern *pattern) {
        return pattern->kind != PATTERN_UNIT && strncmp(below_mount(pattern->text), "**", 2) != 0;
}

bool pattern_matches(const Pattern *pattern, const char *path) {
        const char *subject = pattern->kind == PATTERN_UNIT ? strrchr(path, '/') : path;

        if (pattern->kind == PATTERN_POD || pattern->kind == PATTERN_CONTAINER)
                return false;
        if (!subject || *subject != '/')
                return false;

        const char *glob = below_mount(pattern->text);
        const char *end = glob + strlen(glob);
        while (end > glob && end[-1] == '/')
                end--;
        return glob_matches(glob, end, subject + 1);
}

size_t pattern_named_length(const Pattern *pattern, const Identity *identity) {
        bool is_pod = pattern->kind == PATTERN_POD;

        if (!identity || (!is_pod && pattern->kind != PATTERN_CONTAINER))
                return 0;
        const char *glob = strchr(pattern->text, ':') + 1;
        if (!glob_matches(glob, glob + strlen(glob),
                          is_pod ? identity->names.pod : identity->names.container))
                return 0;
        return is_pod ? identity->pod_length : identity->container_length;
}

bool pattern_is_literal(const Pattern *pattern) {
        const char *end = pattern->text + strlen(pattern->text);

        for (const char *at = pattern->text; at < end; at++)
                if (*at == '*' || *at == '?' || token_length(at, end) > 1)
                        return false;
        return true;
}
