/* SPDX-License-Identifier: MIT */
#include "common/model/pattern.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/model/strings.h"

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

static bool glob_matches(const char *glob, const char *end, const char *subject, bool has_levels) {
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
                        take_star(&progress, length > 1 || !has_levels);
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

        if (pattern_kind_has_prefix(pattern->kind))
                return false;
        if (!subject || *subject != '/')
                return false;

        const char *glob = below_mount(pattern->text);
        const char *end = glob + strlen(glob);
        while (end > glob && end[-1] == '/')
                end--;
        return glob_matches(glob, end, subject + 1, true);
}

static const char *after_prefix(const Pattern *pattern) {
        return strchr(pattern->text, ':') + 1;
}

static bool name_matches(const char *glob, const char *name, bool has_levels) {
        return glob_matches(glob, glob + strlen(glob), name, has_levels);
}

/* Docker leaves out what Podman spells in full. */
static const char *short_reference(const char *image) {
        return text_after(image, "docker.io/library/") ?: text_after(image, "docker.io/") ?: text_after(image, "localhost/") ?: image;
}

/* NAME[:TAG][@DIGEST]. A pattern may leave out the digest, or the tag too. */
static bool image_matches(const char *glob, const char *image) {
        int tagged_length = (int)strcspn(image, "@");
        const char *last_word = memrchr(image, '/', tagged_length) ?: image;
        int name_length = (int)(last_word - image + strcspn(last_word, ":@"));
        char name[CGROUP_PATH_MAX], tagged[CGROUP_PATH_MAX];

        snprintf(name, sizeof(name), "%.*s", name_length, image);
        snprintf(tagged, sizeof(tagged), "%.*s%s", tagged_length, image, image[name_length] ? "" : ":latest");
        return image[0] && (name_matches(glob, image, false) || name_matches(glob, tagged, false) ||
                            name_matches(glob, name, false));
}

static bool description_matches(const Pattern *pattern, const char *description) {
        if (pattern->kind == PATTERN_IMAGE)
                return image_matches(short_reference(after_prefix(pattern)), short_reference(description));
        for (const char *label = description;
             pattern->kind == PATTERN_LABEL && *(label += strlen(label) + 1);)
                if (name_matches(after_prefix(pattern), label, false))
                        return true;
        return false;
}

/* Where the pattern is among the selections, or would go; SELECTIONS_MAX if there is no room. */
static unsigned selection_index(const Identity *identity, uint32_t digest) {
        unsigned index = 0;

        while (index < SELECTIONS_MAX && identity->selections[index] && identity->selections[index] != digest)
                index++;
        return index;
}

static uint32_t digest_of(const Pattern *pattern) {
        return (uint32_t)text_hash(pattern->text) ?: 1;
}

bool patterns_select(const Config *config, const char *description, Identity *identity) {
        memset(identity->selections, 0, sizeof(identity->selections));
        for (unsigned i = 0; description && i < config->n_patterns; i++) {
                if (!description_matches(&config->patterns[i], description))
                        continue;
                unsigned index = selection_index(identity, digest_of(&config->patterns[i]));
                if (index == SELECTIONS_MAX)
                        return false;
                identity->selections[index] = digest_of(&config->patterns[i]);
        }
        return true;
}

size_t pattern_named_length(const Pattern *pattern, const Identity *identity) {
        if (!identity || !pattern_kind_has_prefix(pattern->kind))
                return 0;
        if (pattern->kind == PATTERN_POD)
                return name_matches(after_prefix(pattern), identity->names.pod, true) ? identity->pod_length
                                                                                      : 0;
        if (pattern->kind == PATTERN_CONTAINER)
                return name_matches(after_prefix(pattern), identity->names.container, true)
                               ? identity->container_length
                               : 0;
        unsigned index = selection_index(identity, digest_of(pattern));
        return index < SELECTIONS_MAX && identity->selections[index] ? identity->container_length : 0;
}

bool pattern_is_literal(const Pattern *pattern) {
        const char *end = pattern->text + strlen(pattern->text);

        for (const char *at = pattern->text; at < end; at++)
                if (*at == '*' || *at == '?' || token_length(at, end) > 1)
                        return false;
        return true;
}
