/* What the host can ask for. Each request ends with one "done" (a number) or "error" (an errno).
 *
 *   run    COMMAND        "stdout" and "stderr" pieces, then the exit status, or minus the signal
 *   read   PATH           "stdout" pieces
 *   write  PATH NUL DATA
 *   ping
 */
#pragma once

/* A thread's body: answers one Request and frees it. */
void *request_serve(void *request);
