/* SPDX-License-Identifier: MIT */

/* The terminal and the clock of "top". */

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "common/base/clock.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"
#include "tools/reliefctl/top/view.h"

#define PERIOD_USEC SEC(1)
#define COLUMNS_LEAST 68
#define COLUMNS_MAX 130

static struct termios usual_modes;

static void take_terminal(void) {
        tcgetattr(STDIN_FILENO, &usual_modes);
        struct termios modes = usual_modes;
        modes.c_lflag &= ~(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        /* Another screen, with no cursor and no wrapping. */
        fputs("\033[?1049h\033[?25l\033[?7l", stdout);
}

static void give_terminal_back(void) {
        fputs("\033[?7h\033[?25h\033[?1049l", stdout);
        fflush(stdout);
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
}

static void draw(View *view, const Board *board) {
        struct winsize size = { 0 };

        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        view->n_columns = min_u64(max_u64(size.ws_col ?: OUTPUT_COLUMNS, COLUMNS_LEAST), COLUMNS_MAX);
        view->n_lines = size.ws_row ?: 24;
        fputs("\033[H", stdout);
        view_print(view, board);
        fputs("\033[J", stdout);
        fflush(stdout);
}

static int open_signals(void) {
        static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP };
        sigset_t signals;

        sigemptyset(&signals);
        for (size_t i = 0; i < ELEMENTSOF(numbers); i++)
                sigaddset(&signals, numbers[i]);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Each returns false to quit. */
static bool take_signal(int fd) {
        struct signalfd_siginfo info;

        if (read(fd, &info, sizeof(info)) != sizeof(info))
                return false;
        if (info.ssi_signo == SIGTSTP) {
                give_terminal_back();
                raise(SIGSTOP);
                take_terminal();
        }
        return info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH;
}

static bool take_key(View *view, struct pollfd *keyboard) {
        char key = 0;

        if (read(keyboard->fd, &key, 1) != 1)
                keyboard->fd = -1;
        view_take_key(view, key);
        return key != 'q' && key != 'Q';
}

static void run_screen(View *view, Board *board) {
        _cleanup_close_ int signal_fd = open_signals();
        struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                                { .fd = signal_fd, .events = POLLIN } };

        setvbuf(stdout, NULL, _IOFBF, KIB(32));
        take_terminal();
        do {
                if (clock_now_usec() >= board->sensor.frame.now_usec + PERIOD_USEC)
                        board_update(board);
                draw(view, board);
                poll(fds, ELEMENTSOF(fds),
                     (int)(less_by(board->sensor.frame.now_usec + PERIOD_USEC, clock_now_usec()) / MSEC(1)) +
                             1);
        } while ((!fds[0].revents || take_key(view, &fds[0])) && (!fds[1].revents || take_signal(signal_fd)));
        give_terminal_back();
}

int command_top(const Options *options) {
        static Board board;
        View view = { .sort = FIGURE_STALL,
                      .n_columns = OUTPUT_COLUMNS,
                      .n_lines = UINT_MAX,
                      .is_screen = isatty(STDOUT_FILENO) && !options->as_json };

        board_init(&board);
        if (view.is_screen) {
                run_screen(&view, &board);
                return EXIT_SUCCESS;
        }
        usleep(PERIOD_USEC);
        board_update(&board);
        if (options->as_json)
                print_report(board_json(&board), true, NULL);
        else
                view_print(&view, &board);
        return EXIT_SUCCESS;
}
