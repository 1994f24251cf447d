/* Preloaded into the daemon by spec/faults/clock.lua, which moves its clocks through a shared page. The daemon then
 * runs with its usual waits, and with no knob for tests. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Milliseconds. */
struct page {
    int64_t skipped;    /* added to every clock */
    int64_t wall_error; /* added to the wall clock as well */
    int64_t idle_at;    /* the `skipped` at which the daemon has nothing to do, or -1 */
};

static volatile struct page *page;

static void wake_up(int number)
{
    (void)number;
}

__attribute__((constructor)) static void open_page(void)
{
    const char *path = getenv("SPEC_CLOCK_PAGE");
    int file = path ? open(path, O_RDWR) : -1;
    void *mapped = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (mapped == MAP_FAILED)
        abort();
    close(file);
    page = mapped;
    signal(SIGURG, wake_up);
}

int clock_gettime(clockid_t clock, struct timespec *now) /* NOLINT(readability-inconsistent-*) */
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);

    if (status != 0 || !page || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return status;
    int64_t shift = page->skipped + (clock == CLOCK_REALTIME ? page->wall_error : 0);
    int64_t nanoseconds = (int64_t)now->tv_sec * 1000000000 + now->tv_nsec + shift * 1000000;
    *now = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

static int has_children(void)
{
    siginfo_t ignored;
    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-*) */
int epoll_wait(int poller, struct epoll_event *events, int most, int timeout)
{
    enum { LONGEST = 20 }; /* milliseconds, in case the signal came just before the wait */
    static int64_t last_seen = -1;
    int64_t skipped = page->skipped;
    int ready = epoll_pwait(poller, events, most, 0, NULL);

    /* A timeout that was worked out before a skip is wrong, and returning has the loop work it out again. */
    if (ready == 0 && timeout != 0 && skipped == last_seen) {
        if (!has_children())
            page->idle_at = skipped;
        ready = epoll_pwait(poller, events, most, timeout > 0 && timeout < LONGEST ? timeout : LONGEST, NULL);
    }
    page->idle_at = -1;
    last_seen = skipped;
    return ready;
}
