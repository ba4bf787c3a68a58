/* SPDX-License-Identifier: MIT */
#include "sense/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/model/pattern.h"
#include "common/model/strings.h"
#include "sense/inheritance.h"

#define WATCHED_EVENTS (IN_CREATE | IN_DELETE | IN_ATTRIB | IN_ONLYDIR)
#define DEPTH_MAX 32

typedef struct Scan {
        Tree *tree;
        Slot parent;
        bool all_new; /* the parent has just been added, so none of its children is known */
} Scan;

static int sync_child(int parent_fd, const char *name, void *userdata);

void tree_set_trait(Tree *tree, Slot slot, Trait trait, bool applies) {
        Cgroup *cgroup = &tree->cgroups[slot];
        uint8_t traits = applies ? cgroup->traits | trait : cgroup->traits & ~trait;

        if (traits == cgroup->traits)
                return;
        cgroup->traits = traits;
        tree_note_revised(tree, slot);
        inheritance_revise(tree, slot, inheritance_imposed_by(tree, slot));
}

void tree_set_memory_controller(Tree *tree, Slot slot, bool has_it) {
        Cgroup *cgroup = &tree->cgroups[slot];

        if (cgroup->has_memory_controller == has_it)
                return;
        cgroup->has_memory_controller = has_it;
        /* Unless it is new, all its siblings change too. */
        tree->inherited_is_stale |= cgroup->born_usec == 0 || cgroup->sized_usec != 0;
        inheritance_revise(tree, slot, inheritance_imposed_by(tree, slot));
}

static void match_config(Tree *tree, Slot slot) {
        Membership membership = cgroup_membership(&tree->cgroups[slot], tree->config);

        tree->n_watched += (membership.watched_by != 0) - slot_set_has(&tree->watched, slot);
        slot_set_put(&tree->watched, slot, membership.watched_by != 0);
        tree->cgroups[slot].membership = membership;
        tree_note_revised(tree, slot);
}

void tree_attend(Tree *tree, Slot slot) {
        if (!cgroup_is_live(&tree->cgroups[slot]))
                return;
        tree->nodes[slot].attended = true;
        slot_set_add(&tree->followed, slot);
}

static void link_to_parent(Tree *tree, Slot slot) {
        Node *node = &tree->nodes[slot], *parent = &tree->nodes[tree->cgroups[slot].parent];

        node->previous_sibling = SLOT_NONE;
        node->next_sibling = parent->first_child;
        if (node->next_sibling != SLOT_NONE)
                tree->nodes[node->next_sibling].previous_sibling = slot;
        parent->first_child = slot;
        parent->n_children++;
}

static void unlink_from_parent(Tree *tree, Slot slot) {
        Node *node = &tree->nodes[slot], *parent = &tree->nodes[tree->cgroups[slot].parent];

        if (node->previous_sibling != SLOT_NONE)
                tree->nodes[node->previous_sibling].next_sibling = node->next_sibling;
        else
                parent->first_child = node->next_sibling;
        if (node->next_sibling != SLOT_NONE)
                tree->nodes[node->next_sibling].previous_sibling = node->previous_sibling;
        if (parent->search_from == slot)
                parent->search_from = node->next_sibling;
        parent->n_children--;
}

void tree_move_to_front(Tree *tree, Slot slot) {
        unlink_from_parent(tree, slot);
        link_to_parent(tree, slot);
}

static void read_marks(Tree *tree, Slot slot, int dir_fd) {
        const char *path = tree->cgroups[slot].path;

        /* For good: systemd wipes a mark that was set by hand whenever it applies the unit's settings, as it
         * does when we have a controller enabled. */
        if (strcmp(path, tree->own_path) == 0 || strcmp(path, tree->init_path) == 0 ||
            cgroup_is_omitted(dir_fd, path, tree->cgroups[slot].identity))
                tree_set_trait(tree, slot, TRAIT_UNTOUCHABLE, true);
}

static void add_watch(Tree *tree, Slot slot) {
        const char *path = tree->cgroups[slot].path;
        char full_path[CGROUP_PATH_MAX + 32];

        if (tree->inotify_fd < 0 || tree->fs->fd < 0)
                return;
        snprintf(full_path, sizeof(full_path), "%s%s", tree->fs->mount, path);
        int r = or_errno(inotify_add_watch(tree->inotify_fd, full_path, WATCHED_EVENTS));
        if (r < 0 && !error_is_gone(r))
                limitation_add(LIMITATION_TREE,
                               "Cannot follow new cgroups in %s (%s): raise fs.inotify.max_user_watches.",
                               ESCAPED(path), error_text(r));
        tree->nodes[slot].watch = r;
        if (r >= 0)
                slot_index_add(&tree->by_watch, (unsigned)r, slot);
}

static unsigned depth_of(const char *path) {
        unsigned depth = 0;

        for (; *path; path++)
                depth += *path == '/';
        return depth;
}

static Slot tenant_of(const Tree *tree, Slot parent, uint16_t tenant_length) {
        if (parent == SLOT_NONE)
                return SLOT_NONE;
        if (tree->nodes[parent].tenant != SLOT_NONE)
                return tree->nodes[parent].tenant;
        return is_made_by_tenant(tenant_length, &tree->cgroups[parent]) ? parent : SLOT_NONE;
}

/* A service that restarts gets a new cgroup, and must not be frozen before systemd has been asked again. */
static bool take_gone_watchdog(Tree *tree, const char *path) {
        uint64_t hash = text_hash(path);

        for (unsigned i = 0; i < GONE_WATCHDOGS_MAX; i++) {
                if (tree->gone_watchdogs[i] == hash) {
                        tree->gone_watchdogs[i] = 0;
                        return true;
                }
        }
        return false;
}

static bool is_system_service(const char *path) {
        return path_is_system_unit(path) && strcmp(strrchr(path, '.'), ".service") == 0 &&
               !path_is_within(path, "/user.slice") &&
               strncmp(path_unit_name(path), "user@", strlen("user@")) != 0;
}

/* With a cgroup root, the kubelet's systemd driver puts a prefix before the name. */
static bool is_parent_of_pods(const char *path) {
        const char *name = strrchr(path, '/') + 1, *dash = strrchr(name, '-');

        return strcmp(name, "kubepods") == 0 || strcmp(dash ? dash + 1 : name, "kubepods.slice") == 0;
}

static void set_first_traits(Tree *tree, Slot slot) {
        Cgroup *cgroup = &tree->cgroups[slot];

        /* A user could otherwise escape freezes by naming a cgroup like a pod. */
        if (cgroup->tenant_length == 0 && pod_around(cgroup->path).kind == RUNTIME_POD)
                cgroup->traits |= TRAIT_POD;
        if (tree->nodes[slot].tenant == SLOT_NONE && is_system_service(cgroup->path))
                cgroup->traits |= TRAIT_SERVICE;
        if (path_is_in_container(cgroup->path))
                cgroup->traits |= TRAIT_CONTAINER;
        if (take_gone_watchdog(tree, cgroup->path))
                cgroup->traits |= TRAIT_WATCHDOG;
}

static void add(Tree *tree, Slot parent, const char *path, int dir_fd) {
        uint16_t tenant_length = cgroup_tenant_length(tree->fs, path);
        Slot slot = slot_set_next(&tree->vacant, 0, CGROUPS_MAX),
             tenant = tenant_of(tree, parent, tenant_length);

        if (tenant != SLOT_NONE && tree->nodes[tenant].n_made == TENANT_CGROUPS_MAX) {
                limitation_add(LIMITATION_TREE,
                               "There are over %d cgroups in %s; the newest count as part of their parents.",
                               TENANT_CGROUPS_MAX, ESCAPED(tree->cgroups[tenant].path));
                return;
        }
        if (slot == CGROUPS_MAX) {
                limitation_add(LIMITATION_TREE,
                               "There are over %d cgroups; the newest count as part of their parents.",
                               CGROUPS_MAX);
                return;
        }
        slot_set_remove(&tree->vacant, slot);
        tree->n_slots = max_u64(tree->n_slots, slot + 1);
        tree->nodes[slot] = (Node){ .first_child = SLOT_NONE,
                                    .next_sibling = SLOT_NONE,
                                    .search_from = SLOT_NONE,
                                    .tenant = tenant };
        if (tenant != SLOT_NONE)
                tree->nodes[tenant].n_made++;
        tree->cgroups[slot] = (Cgroup){
                .id = cgroup_id_of(dir_fd),
                .path = path_pool_add(&tree->paths, path),
                .parent = parent,
                .tenant_length = tenant_length,
                .born_usec = tree->scanned ? clock_now_usec() : 0,
                .has_memory_controller = true,
                .populated = true,
        };
        Cgroup *cgroup = &tree->cgroups[slot];
        if (parent != SLOT_NONE) {
                link_to_parent(tree, slot);
                cgroup->identity = container_table_add(&tree->containers, cgroup, slot, dir_fd,
                                                       tree->cgroups[parent].identity);
        }
        slot_index_add(&tree->by_path, text_hash(path), slot);
        slot_index_add(&tree->by_id, cgroup->id, slot);
        /* Among many siblings, a new one is read only once it has run. */
        if (tree->scanned && tree_is_in_large_family(tree, slot))
                cgroup->has_memory_controller = faccessat(dir_fd, "memory.stat", F_OK, 0) == 0;
        else
                slot_set_add(&tree->followed, slot);
        match_config(tree, slot);
        set_first_traits(tree, slot);
        if (tenant == SLOT_NONE && is_parent_of_pods(path))
                slot_set_add(&tree->parents_of_pods, slot);
        inheritance_add(tree, slot);

        /* The watch comes first, or what changes meanwhile would be missed. */
        add_watch(tree, slot);
        read_marks(tree, slot, dir_fd);
        cgroup_each_child(dir_fd, sync_child, &(Scan){ tree, slot, .all_new = true });
}

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most DEPTH_MAX levels
static void mark_gone(Tree *tree, Slot slot) {
        /* The kernel does not drop the watch of a removed cgroup. */
        if (tree->nodes[slot].watch >= 0) {
                inotify_rm_watch(tree->inotify_fd, tree->nodes[slot].watch);
                slot_index_remove(&tree->by_watch, (unsigned)tree->nodes[slot].watch, slot);
        }
        slot_index_remove(&tree->by_path, text_hash(tree->cgroups[slot].path), slot);
        slot_index_remove(&tree->by_id, tree->cgroups[slot].id, slot);
        tree->cgroups[slot].gone = true;
        tree->cgroups[slot].populated = false;
        tree->n_watched -= slot_set_has(&tree->watched, slot);
        slot_set_remove(&tree->watched, slot);
        slot_set_remove(&tree->followed, slot);
        slot_set_remove(&tree->swap_forbidden, slot);
        slot_set_remove(&tree->parents_of_pods, slot);
        slot_set_add(&tree->gone, slot);
        tree_note_revised(tree, slot);
        if (tree->cgroups[slot].traits & TRAIT_WATCHDOG)
                tree->gone_watchdogs[tree->n_gone_watchdogs++ % GONE_WATCHDOGS_MAX] =
                        text_hash(tree->cgroups[slot].path);
        if (tree->nodes[slot].tenant != SLOT_NONE)
                tree->nodes[tree->nodes[slot].tenant].n_made--;
        FOREACH_CHILD(child, tree, slot)
                mark_gone(tree, child);
}

static void remove_subtree(Tree *tree, Slot top) {
        if (top == SLOT_ROOT)
                return;
        unlink_from_parent(tree, top);
        inheritance_remove(tree, top);
        mark_gone(tree, top);
}

Slot tree_find(const Tree *tree, const char *path) {
        FOREACH_INDEXED(slot, &tree->by_path, text_hash(path))
                if (strcmp(tree->cgroups[slot].path, path) == 0)
                        return slot;
        return SLOT_NONE;
}

Slot tree_find_id(const Tree *tree, uint64_t id) {
        FOREACH_INDEXED(slot, &tree->by_id, id)
                if (tree->cgroups[slot].id == id)
                        return slot;
        return SLOT_NONE;
}

static bool is_anchor(const char *name) {
        const char *dash = strrchr(name, '-'), *last = dash ? dash + 1 : name;
        size_t length = strlen(ANCHOR_PREFIX);

        return strncmp(last, ANCHOR_PREFIX, length) == 0 &&
               strcmp(last + length + strspn(last + length, "0123456789"), ".slice") == 0;
}

/* Events may be stale by the time they are read, so each only says which name to look at. */
static int sync_child(int parent_fd, const char *name, void *userdata) {
        const Scan *scan = userdata;
        Tree *tree = scan->tree;
        const char *parent_path = scan->parent == SLOT_ROOT ? "" : tree->cgroups[scan->parent].path;
        char path[CGROUP_PATH_MAX];

        if (snprintf(path, sizeof(path), "%s/%s", parent_path, name) >= (int)sizeof(path) ||
            depth_of(path) > DEPTH_MAX) {
                limitation_add(
                        LIMITATION_TREE,
                        "Cgroups below %s have paths over %d bytes or %d levels, and count as part of it.",
                        ESCAPED(parent_path), CGROUP_PATH_MAX - 1, DEPTH_MAX);
                return 0;
        }
        /* A workload could otherwise hide by that name. Only root can make slices where anchors are. */
        if (is_anchor(name) && path_is_system_unit(path))
                return 0;

        _cleanup_close_ int fd = or_errno(openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        Slot known = scan->all_new ? SLOT_NONE : tree_find(tree, path);

        if ((fd < 0 && !error_is_gone(fd)) ||
            (known != SLOT_NONE && fd >= 0 && tree->cgroups[known].id == cgroup_id_of(fd)))
                return 0;
        if (known != SLOT_NONE)
                remove_subtree(tree, known);
        if (fd >= 0)
                add(tree, scan->parent, path, fd);
        return 0;
}

static int open_slot(const Tree *tree, Slot slot) {
        return cgroup_open_exactly(tree->fs, tree->cgroups[slot].path, tree->cgroups[slot].id);
}

static void rescan(Tree *tree) {
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                _cleanup_close_ int fd = open_slot(tree, slot);

                if (error_is_gone(fd)) {
                        remove_subtree(tree, slot);
                } else if (fd >= 0) {
                        read_marks(tree, slot, fd);
                        cgroup_each_child(fd, sync_child, &(Scan){ .tree = tree, .parent = slot });
                }
        }
}

/* Events that come together are mostly about one parent. */
typedef struct OpenFolder {
        int watch;
        int fd;
} OpenFolder;

static void take_event(Tree *tree, const struct inotify_event *event, OpenFolder *last) {
        bool is_about_child = event->len > 0;

        if (event->mask & IN_Q_OVERFLOW)
                rescan(tree);
        if (is_about_child ? !(event->mask & IN_ISDIR) || (event->mask & IN_ATTRIB)
                           : !(event->mask & IN_ATTRIB))
                return;
        FOREACH_INDEXED(slot, &tree->by_watch, (unsigned)event->wd) {
                if (tree->nodes[slot].watch != event->wd)
                        continue;
                /* If it has gone itself, its parent's event follows. */
                if (last->watch != event->wd) {
                        close_and_clear(&last->fd);
                        *last = (OpenFolder){ event->wd, open_slot(tree, slot) };
                }
                if (last->fd >= 0 && is_about_child)
                        sync_child(last->fd, event->name, &(Scan){ .tree = tree, .parent = slot });
                else if (last->fd >= 0)
                        read_marks(tree, slot, last->fd);
                return;
        }
}

bool tree_update(Tree *tree) {
        _Alignas(struct inotify_event) char events[4096];
        /* One read: a storm of events must not keep the loop from its other work. */
        ssize_t size = read(tree->inotify_fd, events, sizeof(events));
        OpenFolder last = { -1, -EBADF };

        for (ssize_t at = 0; at < size;) {
                const struct inotify_event *event = (const struct inotify_event *)&events[at];

                at += (ssize_t)sizeof(*event) + event->len;
                take_event(tree, event, &last);
        }
        close_and_clear(&last.fd);
        tree->has_more_events =
                size > (ssize_t)(sizeof(events) - sizeof(struct inotify_event) - NAME_MAX - 1);
        return size > 0;
}

int tree_init(Tree *tree, const Cgroupfs *fs, const Config *config) {
        *tree = (Tree){
                .fs = fs,
                .config = config,
                .inotify_fd = or_errno(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
                .cgroups = calloc(CGROUPS_MAX, sizeof(Cgroup)),
                .nodes = calloc(CGROUPS_MAX, sizeof(Node)),
                .inherited_is_stale = true,
        };
        if (!tree->cgroups || !tree->nodes || path_pool_init(&tree->paths) < 0 ||
            container_table_init(&tree->containers) < 0)
                return -ENOMEM;

        process_read_cgroup(getpid(), tree->own_path);
        process_read_cgroup(1, tree->init_path);
        slot_set_merge(&tree->vacant, NULL, CGROUPS_MAX);
        add(tree, SLOT_NONE, "/", fs->fd);
        tree_refresh_inherited(tree);
        tree->scanned = true;
        return tree->inotify_fd < 0 ? tree->inotify_fd : 0;
}

void tree_deinit(Tree *tree) {
        if (!tree->fs)
                return;
        close_and_clear(&tree->inotify_fd);
        path_pool_deinit(&tree->paths);
        container_table_deinit(&tree->containers);
        free(tree->cgroups);
        free(tree->nodes);
}

static void revise_identity(Tree *tree, ContainerEntry *entry, Identity identity) {
        if (!patterns_select(tree->config, entry->description, &identity))
                limitation_add(
                        LIMITATION_TREE,
                        "Over %d label: and image: patterns match container:%s; the rest are ignored for it.",
                        SELECTIONS_MAX, ESCAPED(identity.names.container));
        container_table_revise(&tree->containers, entry, &identity);
}

void tree_set_config(Tree *tree, const Config *config) {
        tree->config = config;
        FOREACH_CONTAINER(entry, &tree->containers)
                if (entry->description)
                        revise_identity(tree, entry, entry->identity);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots)
                match_config(tree, slot);
        tree->inherited_is_stale = true;
}

// NOLINTNEXTLINE(misc-no-recursion): the tree has at most DEPTH_MAX levels
static void pass_identity_down(Tree *tree, Slot slot) {
        Cgroup *cgroup = &tree->cgroups[slot];

        match_config(tree, slot);
        FOREACH_CHILD(child, tree, slot) {
                ContainerEntry *container = container_entry_of(&tree->cgroups[child]);

                if (container) {
                        Identity identity = *cgroup->identity;

                        identity.container_length = container->identity.container_length;
                        identity.awaits_container_name = container->identity.awaits_container_name;
                        memcpy(identity.names.container, container->identity.names.container,
                               CONTAINER_NAME_MAX);
                        container_table_revise(&tree->containers, container, &identity);
                }
                pass_identity_down(tree, child);
        }
}

void tree_set_identity(Tree *tree, ContainerEntry *entry, const Identity *identity) {
        revise_identity(tree, entry, *identity);
        if (tree->cgroups[entry->slot].gone)
                return;
        InheritedTraits imposed = inheritance_imposed_by(tree, entry->slot);
        pass_identity_down(tree, entry->slot);
        inheritance_revise(tree, entry->slot, imposed);
}

void tree_refresh_inherited(Tree *tree) {
        if (!tree->inherited_is_stale)
                return;
        inherited_traits_refresh(tree->cgroups, tree->n_slots, tree->config);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots)
                tree_note_revised(tree, slot);
        tree->inherited_is_stale = false;
}

void tree_reap(Tree *tree) {
        FOREACH_IN_SET(slot, &tree->gone, tree->n_slots) {
                Cgroup *cgroup = &tree->cgroups[slot];

                container_table_remove(&tree->containers, cgroup);
                path_pool_remove(&tree->paths, cgroup->path);
                *cgroup = (Cgroup){ 0 };
                slot_set_remove(&tree->gone, slot);
                slot_set_add(&tree->vacant, slot);
                slot_set_add(&tree->changed, slot);
        }
        while (tree->n_slots > 1 && tree->cgroups[tree->n_slots - 1].id == 0)
                tree->n_slots--;
}

bool pattern_is_unmatched(const Tree *tree, const Pattern *pattern) {
        if (pattern->shipped)
                return false;
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots)
                if (pattern_applies(tree->config, pattern, tree->cgroups[slot].path,
                                    tree->cgroups[slot].identity, tree->cgroups[slot].tenant_length))
                        return false;
        return true;
}
