/* What the host is told without asking. Each function is a thread's body and never returns. */
#pragma once

/* "report": a workload's report line. */
void *news_follow_reports(void *userdata);

/* "journal": an entry by or about reliefd, as FIELD=VALUE strings that each end in a NUL. */
void *news_follow_journal(void *userdata);

/* "oom-kill": the kernel's line about a process that its OOM killer ended. */
void *news_follow_oom_kills(void *userdata);
