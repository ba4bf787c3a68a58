/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/top/view.h"

#include <string.h>

#include "tools/reliefctl/client.h"
#include "tools/reliefctl/output.h"

#define FIGURES_COLUMNS 58
#define HOLDS_SHOWN 3
#define BIG_SHARE 0.02 /* of RAM: shown even while idle */

static const char *const sort_names[FIGURE_COUNT] = { "memory stall", "disk stall", "CPU stall", "stall",
                                                      "memory",       "disk",       "CPU" };

typedef struct Page {
        const View *view;
        const Board *board;
        unsigned n_lines_left;
} Page;

/* The last line of a screen has no newline, or the screen would scroll. */
static void put_line(Page *page, Style line_style, const char *text) {
        int length = (int)strnlen(text, page->view->n_columns - page->view->is_screen);

        if (page->n_lines_left == 0)
                return;
        while (length > 0 && text[length - 1] == ' ')
                length--;
        page->n_lines_left--;
        printf("%s%.*s%s%s%s", line_style ? style(line_style) : "", length, text,
               line_style ? style(STYLE_PLAIN) : "", page->view->is_screen ? "\033[K" : "",
               page->n_lines_left > 0 ? "\n" : "");
}

static void put_header(Page *page) {
        const json_t *daemon = page->board->daemon, *holds = json_object_get(daemon, "holds"), *hold;
        const Host *host = &page->board->sensor.frame.host;
        int name_columns = (int)page->view->n_columns - FIGURES_COLUMNS;
        size_t i;

        put_line(page, STYLE_PLAIN,
                 daemon ? FORMAT("reliefd: role %s, mode %s%s", string_at(daemon, "role"),
                                 string_at(daemon, "mode"), flag_at(daemon, "paused") ? ", PAUSED" : "")
                        : client_error());
        put_line(page, STYLE_PLAIN,
                 FORMAT("Headroom %s of %s; %u CPUs; sorted by %s%s", BYTES(host->headroom_bytes),
                        BYTES(host->ram_bytes), host->n_cpus, sort_names[page->view->sort],
                        page->view->is_reversed ? ", reversed" : ""));
        if (page->view->is_screen)
                put_line(page, STYLE_PLAIN,
                         "Sort: S stall, M memory, D disk, P CPU, < >, R. V tree, i idle, q quit");
        json_array_foreach(holds, i, hold)
                if (i < HOLDS_SHOWN)
                        put_line(page, STYLE_WARNING, string_at(hold, "message"));
        if (i > HOLDS_SHOWN)
                put_line(page, STYLE_WARNING, FORMAT("And %zu more holds.", i - HOLDS_SHOWN));
        put_line(page, STYLE_BOLD, FORMAT("%*s %-20s %s", name_columns, "", "% OF TIME STALLED", "  USE"));
        put_line(page, STYLE_BOLD,
                 FORMAT("%-*s %3s %3s %3s %-8s %5s %5s %4s %-9s %s", name_columns, "CGROUP", "MEM", "I/O",
                        "CPU", "HISTORY", "MEM", "I/O/s", "CPU%", "GROUP", "HOLD"));
}

static void add_size(Text *text, double bytes) {
        unsigned unit = 0;

        bytes /= 1024;
        for (; bytes >= 999.5 && unit < 3; unit++)
                bytes /= 1024;
        if (bytes < 0.5)
                text_add(text, " %5s", "0");
        else
                text_add(text, " %4.*f%c", bytes < 9.95 && unit > 0, bytes, "KMGT"[unit]);
}

static void put_row(Page *page, Slot slot, unsigned depth) {
        const Row *row = &page->board->rows[slot];
        const Cgroup *cgroup = &page->board->sensor.tree.cgroups[slot];
        Names names = names_of(container_entry_of(cgroup) ? cgroup->identity : NULL);
        const char *name = FORMAT("%*s%s", depth, "",
                                  ESCAPED(names.container[0] ? FORMAT("container:%s", names.container)
                                          : names.pod[0] && cgroup->identity->container_length == 0
                                                  ? FORMAT("pod:%s", names.pod)
                                                  : short_name(cgroup->path)));
        int name_columns = (int)page->view->n_columns - FIGURES_COLUMNS;
        char buffer[2048];
        Text text = TEXT_IN(buffer);

        if ((int)strlen(name) > name_columns)
                text_add(&text, "%.*s+", name_columns - 1, name);
        else
                text_add(&text, "%-*s", name_columns, name);
        text_add(&text, " %3.0f %3.0f %3.0f ", percent(row->figures[RESOURCE_MEMORY]),
                 percent(row->figures[RESOURCE_IO]), percent(row->figures[RESOURCE_CPU]));
        for (unsigned i = 0; i < HISTORY_SECONDS; i++)
                text_add(&text, "%c",
                         row->history[i] < 0.01 ? ' ' : "_.-=*##"[(unsigned)(6 * row->history[i])]);
        add_size(&text, row->figures[FIGURE_MEMORY_BYTES]);
        add_size(&text, row->figures[FIGURE_DISK_BYTES_PER_SEC]);
        text_add(&text, " %4.0f %-9.9s %.8s", 100 * row->figures[FIGURE_CPUS], board_group(page->board, slot),
                 board_hold(page->board, slot));

        double stall = row->figures[FIGURE_STALL];
        put_line(page, stall >= 0.5 ? STYLE_BAD : stall >= 0.1 ? STYLE_WARNING : STYLE_PLAIN, buffer);
}

static bool is_worth_a_line(const Page *page, Slot slot) {
        const Board *board = page->board;
        const Cgroup *cgroup = &board->sensor.tree.cgroups[slot];

        return page->view->shows_idle || board->rows[slot].n_idle_seconds < HISTORY_SECONDS ||
               board->rows[slot].figures[FIGURE_MEMORY_BYTES] >=
                       BIG_SHARE * board->sensor.frame.host.ram_bytes ||
               (cgroup->populated && (cgroup->membership.groups & ~BIT(GROUP_NEVER)));
}

static int compare_rows(const void *a, const void *b, void *userdata) {
        const Page *page = userdata;
        const Row *rows[] = { &page->board->rows[*(const Slot *)a], &page->board->rows[*(const Slot *)b] };
        Figure figure = rows[0]->figures[page->view->sort] != rows[1]->figures[page->view->sort]
                                ? page->view->sort
                                : FIGURE_MEMORY_BYTES;
        int order = (rows[0]->figures[figure] < rows[1]->figures[figure]) -
                    (rows[0]->figures[figure] > rows[1]->figures[figure]);

        return page->view->is_reversed ? -order : order;
}

/* `slots` is sorted, so each parent's children come up in their order. */
// NOLINTNEXTLINE(misc-no-recursion): the tree has at most 32 levels
static void put_children(Page *page, const Slot *slots, size_t count, Slot parent, unsigned depth) {
        const Tree *tree = &page->board->sensor.tree;

        for (size_t i = 0; i < count && page->n_lines_left > 0; i++) {
                if (tree->cgroups[slots[i]].parent != parent)
                        continue;
                put_row(page, slots[i], depth);
                if (tree->nodes[slots[i]].first_child != SLOT_NONE)
                        put_children(page, slots, count, slots[i], depth + 1);
        }
}

void view_print(const View *view, const Board *board) {
        static Slot slots[CGROUPS_MAX];
        static bool is_shown[CGROUPS_MAX];
        const Tree *tree = &board->sensor.tree;
        Page page = { view, board, view->n_lines };
        size_t count = 0;

        memset(is_shown, 0, tree->n_slots);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                if (slot != SLOT_ROOT && !is_worth_a_line(&page, slot))
                        continue;
                for (Slot up = slot; up != SLOT_NONE && !is_shown[up]; up = tree->cgroups[up].parent) {
                        is_shown[up] = true;
                        slots[count++] = up;
                }
        }
        qsort_r(slots, count, sizeof(Slot), compare_rows, &page);

        put_header(&page);
        if (!view->is_flat)
                put_children(&page, slots, count, SLOT_NONE, 0);
        for (size_t i = 0; view->is_flat && i < count && page.n_lines_left > 0; i++)
                if (tree->cgroups[slots[i]].inherited.is_leaf)
                        put_row(&page, slots[i], 0);
}

void view_take_key(View *view, char key) {
        static const char sort_keys[] = "SMDP"; /* from FIGURE_STALL on */
        const char *sort_key = key ? strchr(sort_keys, key) : NULL;

        if (sort_key)
                view->sort = FIGURE_STALL + (sort_key - sort_keys);
        else if (key == '<' || key == '>')
                view->sort = (view->sort + (key == '>' ? 1 : FIGURE_COUNT - 1)) % FIGURE_COUNT;
        else if (key == 'R')
                view->is_reversed = !view->is_reversed;
        else if (key == 'V')
                view->is_flat = !view->is_flat;
        else if (key == 'i')
                view->shows_idle = !view->shows_idle;
}
