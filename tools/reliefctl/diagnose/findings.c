/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/findings.h"

#include "sense/names.h"
#include "tools/reliefctl/runtime_terms.h"

double key_rate(const Triage *triage, HostFile file, const char *key) {
        return per_sec(triage, text_number_after(triage->before->files[file], key),
                       text_number_after(triage->after->files[file], key));
}

const char *matching_line(const char *text, const char *line, unsigned index) {
        const char *word = text_skip_words(line, index);
        size_t length = strcspn(word, " \n") + 1;

        FOREACH_LINE(other, text)
                if (strncmp(text_skip_words(other, index), word, length) == 0)
                        return other;
        return "";
}

void report(Triage *triage, Finding finding) {
        const SeenProcess *process = finding.culprit.process;
        Names culprit = names_read_for_path(finding.culprit.cgroup),
              sufferer = names_read_for_path(finding.sufferer ?: "");

        json_array_append_new(
                triage->findings,
                json_pack(
                        "{ss ss si ss ss ss so? so so? so? so ss}", "id", finding.id, "severity",
                        finding.score >= SCORE_CRITICAL  ? "critical"
                        : finding.score >= SCORE_WARNING ? "warning"
                                                         : "notice",
                        "score", (int)finding.score, "scope",
                        triage->is_in_container && !finding.is_hostwide ? "container" : "host", "title",
                        finding.title, "evidence", finding.evidence, "workload",
                        finding.culprit.cgroup[0] ? json_name(finding.culprit.cgroup) : NULL,
                        "workload_names", names_json(&culprit), "process",
                        process ? json_pack("{si so}", "pid", process->pid, "name", json_name(process->name))
                                : NULL,
                        "sufferer", finding.sufferer ? json_name(finding.sufferer) : NULL, "sufferer_names",
                        names_json(&sufferer), "remedy",
                        IN_TERMS_OF(finding.culprit.cgroup, finding.remedy)));
}
