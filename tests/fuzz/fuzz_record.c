/* SPDX-License-Identifier: MIT */

/* The input is read both as an incident's log and as its frames. */

#include "common/protocol/sentence.h"
#include "record/incident_log.h"
#include "record/replay.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        static Replay replay;
        IncidentLog log;

        put_file("record", data, size);
        if (incident_log_load(&log, "record") == 0) {
                REQUIRE(log.n_evidence > 0 && log.incident);
                FOREACH_EVENT(dated, &log) {
                        char buffer[SENTENCE_MAX];
                        Text text = TEXT_IN(buffer);

                        sentence_tell_with_cause(&text, &dated->event);
                }
        }
        incident_log_deinit(&log);
        replay_run("record", NULL, &replay);
        replay_deinit(&replay);
        return 0;
}
