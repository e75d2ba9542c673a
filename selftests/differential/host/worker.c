// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "worker.h"

void worker_start(struct worker *worker, void (*serve)(void *argument, int bell), void *argument)
{
	int ends[2];

	fflush(stdout);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(2, "socketpair");
	worker->pid = fork();
	if (worker->pid < 0)
		err(2, "fork");
	if (!worker->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ends[0]);
		serve(argument, ends[1]);
		exit(0);
	}
	close(ends[1]);
	worker->socket = ends[0];
}

static time_t cpu_seconds(pid_t pid)
{
	struct timespec used = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec;
}

enum answer worker_wait(struct worker *worker, u32 seconds)
{
	struct pollfd bell = { worker->socket, POLLIN };
	time_t deadline = 0;
	char byte;

	while (poll(&bell, 1, 200) < 1) {
		deadline = deadline ?: cpu_seconds(worker->pid) + seconds;
		if (cpu_seconds(worker->pid) >= deadline) {
			kill(worker->pid, SIGKILL);
			return HUNG;
		}
	}
	return read(worker->socket, &byte, 1) == 1 ? ANSWERED : DIED;
}

enum answer worker_ring(struct worker *worker, u32 seconds)
{
	return send(worker->socket, "", 1, MSG_NOSIGNAL) == 1 ? worker_wait(worker, seconds) : DIED;
}

int worker_stop(struct worker *worker)
{
	int status = 0;

	if (worker->pid) {
		shutdown(worker->socket, SHUT_WR);
		waitpid(worker->pid, &status, 0);
		close(worker->socket);
	}
	worker->pid = 0;
	return status;
}
