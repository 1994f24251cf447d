#include "core/net/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/buffer.h"
#include "core/base/text.h"
#include "core/net/timer.h"

enum { DEFAULT_TIMEOUT = 30, MAX_OUTPUT_BYTES = 1 << 20 };

struct output {
    ev_io io; /* its descriptor is -1 until the pipe is made */
    struct buffer text;
};

struct subprocess {
    struct ev_loop *loop;
    struct arena arena;
    pid_t pid; /* 0 unless it is running or unreaped */
    struct output out, err;
    ev_child child;
    struct timer deadline;
    const char *problem; /* what finish() reports */
    bool not_found;
    subprocess_done *done;
    void *context;
};

/* Reads what the pipe holds now. Returns whether more may come. */
static bool drain(struct output *output)
{
    char bytes[4096];
    ssize_t got = 0;

    while (output->text.length < MAX_OUTPUT_BYTES && (got = read(output->io.fd, bytes, sizeof bytes)) > 0)
        buffer_add(&output->text, bytes, (size_t)got);
    return got < 0 && (errno == EAGAIN || errno == EINTR);
}

static void on_output(struct ev_loop *loop, ev_io *io, int)
{
    if (!drain((struct output *)io))
        ev_io_stop(loop, io);
}

/* Makes and watches a pipe. Returns the end that the program writes to, or -1. */
static int open_output(struct ev_loop *loop, struct output *output)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    ev_io_init(&output->io, on_output, ends[0], EV_READ);
    ev_io_start(loop, &output->io);
    return ends[1];
}

static void close_output(struct ev_loop *loop, struct output *output)
{
    if (output->io.fd >= 0) {
        ev_io_stop(loop, &output->io);
        close(output->io.fd);
    }
    buffer_free(&output->text);
}

void subprocess_cancel(struct subprocess *run)
{
    if (!run)
        return;
    /* If the child watcher is pending, libev has reaped the program, and another process may have its id by now. */
    if (run->pid && !ev_is_pending(&run->child))
        kill(-run->pid, SIGKILL);
    ev_child_stop(run->loop, &run->child);
    timer_stop(&run->deadline);
    close_output(run->loop, &run->out);
    close_output(run->loop, &run->err);
    arena_free(&run->arena);
    free(run);
}

static void finish(void *context)
{
    struct subprocess *run = context;

    run->done(run->context, &(struct subprocess_result){.problem = run->problem,
                                                        .not_found = run->not_found,
                                                        .out = buffer_text(&run->out.text),
                                                        .err = buffer_text(&run->err.text),
                                                        .out_length = run->out.text.length});
    subprocess_cancel(run);
}

static void on_exit_of_program(struct ev_loop *, ev_child *child, int)
{
    struct subprocess *run = child->data;
    int status = child->rstatus;

    run->pid = 0;
    drain(&run->out);
    drain(&run->err);
    if (WIFSIGNALED(status))
        run->problem = arena_printf(&run->arena, "was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status))
        run->problem = arena_printf(&run->arena, "exited with status %d", WEXITSTATUS(status));
    else
        run->problem = NULL;
    finish(run);
}

static char *const *terminated(struct arena *arena, const string_list *list)
{
    char **array = arena_array(arena, char *, list->count + 1);
    for (int i = 0; i < list->count; i++)
        array[i] = (char *)list->items[i];
    return array;
}

static void add_variable(struct arena *arena, string_list *variables, const char *variable)
{
    vec_each (earlier, variables)
        if (strncmp(*earlier, variable, strcspn(variable, "=") + 1) == 0) {
            *earlier = variable;
            return;
        }
    vec_add(arena, variables, variable);
}

/* Returns 0 or an errno value. */
static int spawn(struct subprocess *run, const struct subprocess_command *command, int out, int err)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    string_list variables = {0};

    for (char **inherited = environ; *inherited; inherited++)
        vec_add(&run->arena, &variables, *inherited);
    vec_each (variable, &command->environment)
        add_variable(&run->arena, &variables, *variable);

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, err, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* A session of its own keeps it off the terminal, and lets the deadline end its children too. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int problem = posix_spawnp(&run->pid, command->arguments.items[0], &files, &attributes,
                               terminated(&run->arena, &command->arguments), terminated(&run->arena, &variables));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return problem;
}

static int launch(struct subprocess *run, const struct subprocess_command *command)
{
    int out = open_output(run->loop, &run->out), err = open_output(run->loop, &run->err);
    int problem = out < 0 || err < 0 ? EMFILE : spawn(run, command, out, err);

    if (out >= 0)
        close(out);
    if (err >= 0)
        close(err);
    return problem;
}

struct subprocess *subprocess_start(struct ev_loop *loop, const struct subprocess_command *command,
                                    subprocess_done *done, void *context)
{
    struct subprocess *run = mem_zeroed(sizeof *run);
    double timeout = command->timeout;

    *run = (struct subprocess){.loop = loop, .out.io.fd = -1, .err.io.fd = -1, .done = done, .context = context};
    timer_prepare(&run->deadline, loop, finish, run);

    int problem = launch(run, command);
    if (problem) {
        run->pid = 0;
        run->not_found = problem == ENOENT;
        run->problem = arena_printf(&run->arena, "cannot be run: %s", strerror(problem));
        timer_start(&run->deadline, 0);
        return run;
    }
    ev_child_init(&run->child, on_exit_of_program, run->pid, 0);
    run->child.data = run;
    ev_child_start(loop, &run->child);
    if (timeout <= 0 && (!text_to_number(getenv("AUTOSCALER_EXEC_TIMEOUT"), &timeout) || timeout <= 0))
        timeout = DEFAULT_TIMEOUT;
    run->problem = arena_printf(&run->arena, "did not finish within %gs", timeout);
    timer_start(&run->deadline, timeout);
    return run;
}
