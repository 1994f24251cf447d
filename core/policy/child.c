#include "core/policy/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Address space only: a page costs memory once it is written. */
static const size_t SHARED_BYTES = (size_t)1 << 30;
enum { ENDED_DESCRIPTOR = 3 };

struct child_page *child_own_page;

static void close_inherited(void)
{
    if (close_range(ENDED_DESCRIPTOR + 1, UINT_MAX, 0) == 0)
        return;
    for (int descriptor = ENDED_DESCRIPTOR + 1; descriptor < 4096; descriptor++) /* before Linux 5.9 */
        close(descriptor);
}

_Noreturn static void run(struct child_page *page, int ended, child_work *work, void *context)
{
    struct arena out = arena_within(page + 1, SHARED_BYTES - sizeof *page);
    sigset_t none;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(ended, ENDED_DESCRIPTOR);
    close_inherited();
    /* A signal to the process group is the parent's to handle. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* the event loop's handler writes to a descriptor that is now closed */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    child_own_page = page;
    page->result = work(context, &out);
    page->finished = true;
    fflush(stdout);
    _exit(0);
}

bool child_start(struct child *child, child_work *work, void *context)
{
    void *shared = mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int ends[2];

    *child = (struct child){.ended = -1, .page = shared == MAP_FAILED ? NULL : shared};
    if (!child->page || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    child->page->policy = -1;
    child->ended = ends[0];
    fflush(stdout);
    child->pid = fork();
    if (child->pid == 0)
        run(child->page, ends[1], work, context);

    int cause = errno;
    close(ends[1]);
    errno = cause;
    return child->pid > 0;
}

void child_wait(struct child *child, double seconds)
{
    struct pollfd ended = {.fd = child->ended, .events = POLLIN};
    int ready;

    if (child->pid <= 0)
        return;
    while ((ready = poll(&ended, 1, (int)MIN_OF(seconds * 1000, INT_MAX))) < 0 && errno == EINTR)
        continue;
    if (ready <= 0)
        kill(child->pid, SIGKILL);
    /* The event loop may have reaped it already. */
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    child->page->last_words[sizeof child->page->last_words - 1] = '\0';
}

void child_free(struct child *child)
{
    if (!child->page)
        return;
    child_wait(child, 0);
    if (child->ended >= 0)
        close(child->ended);
    munmap(child->page, SHARED_BYTES);
    *child = (struct child){0};
}
