/* SPDX-License-Identifier: MIT */
#pragma once

#include "tools/reliefctl/top/board.h"

typedef struct View {
        Figure sort;
        bool is_reversed;
        bool is_flat; /* only the workloads, with no tree */
        bool shows_idle;
        bool is_screen;
        unsigned n_columns;
        unsigned n_lines;
} View;

void view_print(const View *view, const Board *board);

void view_take_key(View *view, char key);
