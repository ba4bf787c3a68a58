/* SPDX-License-Identifier: MIT */

/* The input is read both as an incident's story and as its frames. */

#include "common/protocol/sentence.h"
#include "record/replay.h"
#include "record/story.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        static Replay replay;
        Story story;

        put_file("record", data, size);
        if (story_load(&story, "record") == 0) {
                REQUIRE(story.n_evidence > 0 && story.incident);
                FOREACH_EVENT(dated, &story) {
                        char buffer[SENTENCE_MAX];
                        Text text = TEXT_IN(buffer);

                        sentence_tell_with_cause(&text, &dated->event);
                }
        }
        story_deinit(&story);
        replay_run("record", NULL, &replay);
        return 0;
}
