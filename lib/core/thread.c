#include "lib/core/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

px_status px_team_start(px_team *team, int count, void *(*work)(void *item), void *items,
                        size_t item_size, px_error *err) {
    *team = (px_team){.threads = calloc((size_t)count + 1, sizeof *team->threads)};
    if (!team->threads) return px_fail_memory(err);
    sigset_t blocked, previous;
    sigfillset(&blocked);
    /* A fault is delivered to the thread that caused it, and blocking would hide its report. */
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    int code = 0;
    while (team->count < count && code == 0) {
        void *item = (char *)items + (size_t)team->count * item_size;
        code = pthread_create(&team->threads[team->count], NULL, work, item);
        if (code == 0) team->count++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (code == 0) return PX_OK;
    errno = code;
    return px_fail_errno(err, "cannot start thread %d of %d", team->count + 1, count);
}

void px_team_join(px_team *team) {
    for (int i = 0; i < team->count; i++) pthread_join(team->threads[i], NULL);
    free(team->threads);
    *team = (px_team){0};
}
