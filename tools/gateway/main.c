/* SPDX-License-Identifier: MIT */
#include <curl/curl.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sysexits.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "tools/gateway/kubernetes/kubernetes.h"
#include "tools/gateway/metrics.h"
#include "tools/gateway/shed.h"
#include "tools/gateway/webhook.h"

#define DEFAULT_LINK_PATH "/run/relief-gateway/" LINK_SOCKET_NAME
#define TICK_USEC MSEC(500)
#define STOP_TIMEOUT_USEC SEC(10)

static const char usage[] = "Usage: relief-gateway [OPTION...]\n"
                            "Does for reliefd all that needs a network. Its settings come from reliefd.\n"
                            "\n"
                            "  --link SOCKET  Reach reliefd there (default: " DEFAULT_LINK_PATH ")\n"
                            "  --version      Print the version\n"
                            "  --help         Print this text\n";

static struct {
        sd_event *event;
        const char *link_path;
        json_t *settings; /* kept while reliefd is away, so that its holds can be taken back */
        json_t *cluster;
        json_t *holds;
        Grievance link_grievance;
        uint64_t stop_usec; /* 0: not stopping */
} gateway;

static void replace(json_t **field, json_t *value) {
        json_decref(*field);
        *field = value;
}

static void reconcile(void) {
        json_t *actions = json_object_get(gateway.settings, "actions");

        metrics_reconcile(string_at(gateway.settings, "metrics"));
        shed_reconcile(gateway.event, actions, gateway.holds);
        taints_reconcile(gateway.cluster, actions, gateway.holds);
        pods_watch(gateway.cluster);
}

static void carry_out(json_t *order) {
        json_t *action = json_object_get(json_object_get(gateway.settings, "actions"),
                                         string_at(json_object_get(order, "event"), "step"));
        const char *type = string_at(action, "type");

        if (strcmp(type, "webhook") == 0) {
                webhook_call(action, order);
        } else if (strcmp(type, "evict") == 0) {
                evict_pod(gateway.cluster, order);
        } else if (strcmp(type, "taint") == 0) {
                taints_confirm(gateway.cluster, order);
        } else {
                Answer answer = strcmp(type, "shed") == 0
                                        ? shed_confirm(action)
                                        : answer_of("unavailable", "this relief-gateway has no such action");
                answer_order(uplink_number(), order, &answer);
        }
}

static void take_settings(json_t *settings) {
        if (strcmp(string_at(settings, "release"), RELIEFD_VERSION) != 0) {
                log_message(LOG_ERR, 0,
                            "reliefd is not of release " RELIEFD_VERSION
                            ", as relief-gateway is. Upgrade the two together.");
                uplink_hang_up();
                sd_event_exit(gateway.event, EX_PROTOCOL);
                return;
        }
        replace(&gateway.settings, json_incref(settings));
        replace(&gateway.cluster, cluster_of(settings));
        if (!gateway.cluster && json_object_get(settings, "kubernetes"))
                log_warning("This is no pod, and [kubernetes] sets no api, so Kubernetes is left alone.");
}

/* Whatever reliefd no longer says is in force gets undone, as it does within reliefd. */
static void on_message(json_t *message) {
        const char *type = string_at(message, "type");

        if (!message) {
                replace(&gateway.holds, NULL);
                metrics_take_snapshot(NULL);
                reconcile();
        } else if (strcmp(type, "settings") == 0) {
                take_settings(message);
        } else if (strcmp(type, "holds") == 0) {
                replace(&gateway.holds, json_incref(json_object_get(message, "actions")));
                reconcile();
        } else if (strcmp(type, "order") == 0) {
                carry_out(message);
        } else if (strcmp(type, "event") == 0) {
                events_post(gateway.cluster, message);
        } else if (strcmp(type, "census") == 0) {
                metrics_take_snapshot(message);
        }
}

static int on_tick(sd_event_source *source, uint64_t usec, void *userdata) {
        (void)usec, (void)userdata;
        reconcile();
        if (gateway.stop_usec == 0) {
                int r = uplink_connect(gateway.event, gateway.link_path, on_message);
                Answer answer =
                        r < 0 ? answer_of("failed", "%s: %s", gateway.link_path, error_text(r)) : ANSWER_DONE;

                grievance_note(&gateway.link_grievance, "reach reliefd, and will keep trying", &answer);
        } else if (clock_now_usec() >= gateway.stop_usec || !(shed_is_unheard() || taints_are_changing())) {
                return sd_event_exit(gateway.event, EXIT_SUCCESS);
        }
        sd_event_source_set_time_relative(source, TICK_USEC);
        return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

/* It stays until the balancer and the API server have heard that nothing is held. */
static int on_stop(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
        (void)source, (void)info, (void)userdata;
        gateway.stop_usec = gateway.stop_usec ?: clock_now_usec() + STOP_TIMEOUT_USEC;
        uplink_hang_up();
        return 0;
}

static int serve(void) {
        sigset_t signals;

        /* Or each thread would keep the memory of its largest reply. */
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_MMAP_THRESHOLD, KIB(128));
        json_object_seed(0);
        signal(SIGPIPE, SIG_IGN);
        sigemptyset(&signals);
        sigaddset(&signals, SIGTERM);
        sigaddset(&signals, SIGINT);
        sigprocmask(SIG_BLOCK, &signals, NULL);

        int r = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? sd_event_default(&gateway.event)
                                                                  : -ENOMEM;
        if (r >= 0)
                r = sd_event_add_signal(gateway.event, NULL, SIGTERM, on_stop, NULL);
        if (r >= 0)
                r = sd_event_add_signal(gateway.event, NULL, SIGINT, on_stop, NULL);
        if (r >= 0)
                r = sd_event_add_time_relative(gateway.event, NULL, CLOCK_MONOTONIC, 0, MSEC(10), on_tick,
                                               NULL);
        if (r >= 0)
                r = sd_event_loop(gateway.event);
        if (r < 0)
                log_message(LOG_ERR, r, "The event loop failed");
        return r < 0 ? EXIT_FAILURE : r;
}

int main(int argc, char *argv[]) {
        static const struct option options[] = {
                { "link", required_argument, NULL, 'l' },
                { "version", no_argument, NULL, 'V' },
                { "help", no_argument, NULL, 'h' },
                { 0 },
        };

        gateway.link_path = DEFAULT_LINK_PATH;
        for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) >= 0;) {
                if (option == 'h' || option == 'V')
                        return fputs(option == 'h' ? usage : "relief-gateway " RELIEFD_VERSION "\n", stdout) <
                               0;
                if (option == '?') {
                        fputs("Try \"relief-gateway --help\".\n", stderr);
                        return EX_USAGE;
                }
                gateway.link_path = optarg;
        }
        if (optind < argc) {
                fputs("relief-gateway takes only options; its settings come from reliefd.\n", stderr);
                return EX_USAGE;
        }
        /* Not exit(): a thread may be inside the TLS library that its handlers would tear down. */
        _exit(serve());
}
