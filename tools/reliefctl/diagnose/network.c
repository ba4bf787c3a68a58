/* SPDX-License-Identifier: MIT */

/* The network, and the tables that connections fill. */

#include <fcntl.h>

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

#define FULL_SHARE 0.9
#define TCP_LISTEN 0x0a

/* These files have a line of names and then one of values, both with the same first word. */
static uint64_t counter_of(const char *text, const char *table, const char *name) {
        const char *names = matching_line(text, FORMAT("%s ", table), 0), *values = strchrnul(names, '\n');

        for (unsigned column = 1; *values && text_skip_words(names, column) < values; column++) {
                const char *word = text_skip_words(names, column);

                if (strcspn(word, " \n") == strlen(name) && strncmp(word, name, strlen(name)) == 0)
                        return word_number(values + 1, column);
        }
        return 0;
}

static double counter_rate(const Triage *triage, HostFile file, const char *name) {
        const char *table = file == FILE_SNMP ? "Tcp:" : "TcpExt:";

        return per_sec(triage, counter_of(triage->before->files[file], table, name),
                       counter_of(triage->after->files[file], table, name));
}

static uint64_t setting(const Triage *triage, const char *name, unsigned word) {
        char text[128];

        file_read(triage->after->root_fd, FORMAT("proc/sys/%s", name), text, sizeof(text));
        return word_number(text, word);
}

static void check_interface(Triage *triage, const char *line) {
        enum {
                RECEIVED = 1,
                RECEIVE_ERRORS,
                RECEIVE_DROPS,
                SENT = 9,
                SEND_ERRORS,
                SEND_DROPS
        };
        const char *name = text_skip_words(line, 0),
                   *before = matching_line(triage->before->files[FILE_NET_DEV], line, 0);
        size_t length = strcspn(name, ":\n");
        double rates[SEND_DROPS + 1];

        if (name[length] != ':' || !before[0])
                return;
        for (unsigned column = RECEIVED; column <= SEND_DROPS; column++)
                rates[column] =
                        per_sec(triage, word_number(before, column + 1), word_number(line, column + 1));
        double drops = rates[RECEIVE_DROPS] + rates[SEND_DROPS],
               errors = rates[RECEIVE_ERRORS] + rates[SEND_ERRORS];

        /* Frames of protocols that the host does not speak count as drops, a few each second. */
        if (drops + errors >= 5 && drops + errors >= 0.001 * (rates[RECEIVED] + rates[SENT]))
                report(triage,
                       (Finding){
                               .id = "interface-drops",
                               .score = 45,
                               .title = FORMAT("Interface %s is losing packets",
                                               ESCAPED(FORMAT("%.*s", (int)length, name))),
                               .evidence = FORMAT("%.0f drops and %.0f errors a second, in %.0f packets.",
                                                  drops, errors, rates[RECEIVED] + rates[SENT]),
                               .remedy =
                                       "See \"ethtool -S\" for why. Larger rings (\"ethtool -G\") help drops; errors point to the link.",
                       });
}

static uint64_t softnet_drops(const Survey *survey) {
        uint64_t drops = 0;

        FOREACH_LINE(line, survey->files[FILE_SOFTNET])
                drops += strtoull(text_skip_words(line, 1), NULL, 16);
        return drops;
}

static void check_softnet(Triage *triage) {
        double drops = per_sec(triage, softnet_drops(triage->before), softnet_drops(triage->after));

        if (drops > 0)
                report(triage,
                       (Finding){
                               .id = "softnet-drops",
                               .score = 50,
                               .is_hostwide = true,
                               .title = "Packets arrive faster than the CPUs take them",
                               .evidence = FORMAT("%.0f a second were dropped from the backlog.", drops),
                               .remedy =
                                       "Raise net.core.netdev_max_backlog, and spread packets over CPUs with RSS or RPS.",
                       });
}

typedef struct Listener {
        uint64_t n_queued;
        uint64_t port;
        uint64_t inode;
} Listener;

/* The listening sockets come first, so the rest, which may be very many, are not read. */
static int take_listener(const char *line, void *userdata) {
        const char *port = strchr(text_skip_words(line, 1), ':'),
                   *queue = strchr(text_skip_words(line, 4), ':');
        Listener *fullest = userdata;

        if (!port || !queue)
                return 0;
        if (strtoull(text_skip_words(line, 3), NULL, 16) != TCP_LISTEN)
                return 1;
        if (strtoull(queue + 1, NULL, 16) > fullest->n_queued)
                *fullest = (Listener){ strtoull(queue + 1, NULL, 16), strtoull(port + 1, NULL, 16),
                                       word_number(line, 9) };
        return 0;
}

typedef struct Descriptors {
        const char *wanted; /* a link's text, or NULL */
        bool has_wanted;
        uint64_t count;
} Descriptors;

static void take_descriptor(int fd, const char *name, void *userdata) {
        Descriptors *descriptors = userdata;
        char link[64] = "";

        descriptors->count++;
        if (descriptors->wanted && readlinkat(fd, name, link, sizeof(link) - 1) > 0)
                descriptors->has_wanted |= strcmp(link, descriptors->wanted) == 0;
}

/* The last one: systemd keeps a copy of the sockets that it opens for services. */
static Culprit owner_of(const Triage *triage, uint64_t inode) {
        const Survey *survey = triage->after;
        Descriptors descriptors = { .wanted = FORMAT("socket:[%llu]", (unsigned long long)inode) };

        for (size_t i = survey->n_processes; i-- > 0 && inode != 0;) {
                if (!survey->processes[i].is_kernel_thread)
                        each_numbered(survey->root_fd, FORMAT("proc/%d/fd", survey->processes[i].pid),
                                      take_descriptor, &descriptors);
                if (descriptors.has_wanted)
                        return culprit_of_process(triage, &survey->processes[i]);
        }
        return (Culprit){ 0 };
}

static void check_listeners(Triage *triage) {
        double overflows = counter_rate(triage, FILE_NETSTAT, "ListenOverflows");
        Listener fullest = { 0 };

        if (overflows == 0)
                return;
        file_each_line(triage->after->root_fd, "proc/net/tcp", take_listener, &fullest);
        file_each_line(triage->after->root_fd, "proc/net/tcp6", take_listener, &fullest);
        report(triage,
               (Finding){
                       .id = "listen-overflow",
                       .score = SCORE_CRITICAL,
                       .title = "A server is not accepting connections fast enough",
                       .evidence = FORMAT("%.0f a second found its queue full.%s", overflows,
                                          fullest.n_queued
                                                  ? FORMAT(" Port %u has %u waiting.", (unsigned)fullest.port,
                                                           (unsigned)fullest.n_queued)
                                                  : ""),
                       .culprit = owner_of(triage, fullest.inode),
                       .remedy =
                               "Find what it is busy with, or add workers. For bursts, raise its backlog and net.core.somaxconn.",
               });
}

static void check_retransmits(Triage *triage) {
        double resent = counter_rate(triage, FILE_SNMP, "RetransSegs"),
               sent = counter_rate(triage, FILE_SNMP, "OutSegs");
        double timeouts = counter_rate(triage, FILE_NETSTAT, "TCPTimeouts");

        if ((resent >= 10 && resent >= 0.02 * sent) || (timeouts >= 5 && timeouts >= 0.002 * sent))
                report(triage,
                       (Finding){
                               .id = "tcp-retransmits",
                               .score = timeouts >= 5 ? 55 : 40,
                               .title = "TCP is sending again what was lost",
                               .evidence = FORMAT(
                                       "%.0f retransmits and %.0f timeouts a second, beside %.0f new segments.",
                                       resent, timeouts, sent),
                               .remedy =
                                       "\"ss -ti\" shows to which peers. Check them, and the network between.",
                       });
}

static void check_table(Triage *triage, Finding finding, uint64_t used, uint64_t most, double share) {
        if (most == 0 || (double)used < share * (double)most)
                return;
        finding.score = used * 100 >= most * 99 ? 80 : 45;
        finding.evidence =
                FORMAT("%llu of %llu are in use.", (unsigned long long)used, (unsigned long long)most);
        report(triage, finding);
}

static void check_tables(Triage *triage) {
        _cleanup_free_ char *sockets = read_text(triage->after->root_fd, "proc/net/sockstat");
        uint64_t n_waiting = text_number_after(sockets, "tw "),
                 n_ports = less_by(setting(triage, "net/ipv4/ip_local_port_range", 1),
                                   setting(triage, "net/ipv4/ip_local_port_range", 0));

        check_table(
                triage,
                (Finding){ .id = "conntrack-full",
                           .title = "The connection tracking table is nearly full",
                           .remedy =
                                   "Raise net.netfilter.nf_conntrack_max, or leave busy traffic untracked." },
                setting(triage, "net/netfilter/nf_conntrack_count", 0),
                setting(triage, "net/netfilter/nf_conntrack_max", 0), FULL_SHARE);
        check_table(triage,
                    (Finding){ .id = "descriptors-full",
                               .is_hostwide = true,
                               .title = "The host is running out of file descriptors",
                               .remedy = "Look for a process that leaks them, or raise fs.file-max." },
                    setting(triage, "fs/file-nr", 0), setting(triage, "fs/file-nr", 2), FULL_SHARE);
        /* Ports run out only towards one peer, so this is a lead and no proof. */
        if (n_ports > 0 && (double)n_waiting >= 0.7 * (double)n_ports)
                report(triage,
                       (Finding){
                               .id = "time-wait",
                               .score = 35,
                               .title = "Closed connections may be using up the local ports",
                               .evidence =
                                       FORMAT("%llu sockets are in TIME_WAIT, and there are %llu ports.",
                                              (unsigned long long)n_waiting, (unsigned long long)n_ports + 1),
                               .remedy =
                                       "Reuse connections, widen net.ipv4.ip_local_port_range, or set net.ipv4.tcp_tw_reuse=1.",
                       });
}

static void check_descriptors(Triage *triage, const SeenProcess *process) {
        int root_fd = triage->after->root_fd;
        Descriptors descriptors = { 0 };
        char text[4096];

        file_read(root_fd, FORMAT("proc/%d/limits", process->pid), text, sizeof(text));
        uint64_t most = text_number_after(text, "Max open files");
        /* The table's size is quicker to ask for than a count, and never less. */
        file_read(root_fd, FORMAT("proc/%d/status", process->pid), text, sizeof(text));
        if (most == 0 ||
            (double)text_number_after(strchrnul(text, '\n'), "FDSize:") < FULL_SHARE * (double)most)
                return;
        each_numbered(root_fd, FORMAT("proc/%d/fd", process->pid), take_descriptor, &descriptors);
        /* A sandbox may allow a process next to none on purpose. */
        check_table(triage,
                    (Finding){ .id = "process-descriptors-full",
                               .title = "A process is running out of file descriptors",
                               .culprit = culprit_of_process(triage, process),
                               .remedy = "Look for a leak in /proc/PID/fd, or raise its LimitNOFILE=." },
                    descriptors.count, most < 16 ? 0 : most, FULL_SHARE);
}

void check_network(Triage *triage) {
        FOREACH_LINE(line, triage->after->files[FILE_NET_DEV])
                check_interface(triage, line);
        check_softnet(triage);
        check_listeners(triage);
        check_retransmits(triage);
        check_tables(triage);
        FOREACH_PROCESS(process, triage->after)
                if (!process->is_kernel_thread)
                        check_descriptors(triage, process);
}
