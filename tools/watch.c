// SPDX-License-Identifier: GPL-2.0
/*
 * predjit boost --watch. Only perf events announce a new program, and routers' kernels
 * lack them, so watching is polling. Ids rise, so an idle tick is one question: is there
 * an id above the newest? Now and then a full scan finds ids that have wrapped.
 */
#include <signal.h>

#include "boost.h"
#include "command.h"

#define TICKS_A_SECOND	4
#define FULL_SCAN_TICKS	(4 * TICKS_A_SECOND)
/* libbpf loads programs just to probe the kernel. By the second tick those are gone. */
#define FIRST_WAIT_TICKS 2
/* A retry may compile for seconds in vain, so the wait doubles up to this. */
#define MAX_WAIT_TICKS	(256 * TICKS_A_SECOND)

struct watched {
	u32 id;
	int error;			/* of the last attempt */
	u32 countdown;			/* ticks to the next attempt; 0 if none is planned */
	u32 wait;			/* before the last retry */
	bool wanted;			/* known to be among the subjects */
	bool seen;			/* by this full scan */
};

struct watcher {
	struct booster *booster;
	struct subject *subjects;
	u32 subject_count;
	struct watched *programs;	/* by rising id */
	u32 count, newest, ticks;
};

/* Where program @id is or belongs. */
static u32 position_of(const struct watcher *watcher, u32 id)
{
	u32 low = 0, high = watcher->count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (watcher->programs[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct watched *find_watched(const struct watcher *watcher, u32 id)
{
	u32 i = position_of(watcher, id);

	return i < watcher->count && watcher->programs[i].id == id ? &watcher->programs[i] : NULL;
}

/* NULL for lack of memory. A later scan then finds the program again. */
static struct watched *add_watched(struct watcher *watcher, u32 id)
{
	struct watched *programs;
	u32 i = position_of(watcher, id);

	programs = reallocarray(watcher->programs, watcher->count + 1, sizeof(*programs));
	if (!programs)
		return NULL;
	memmove(programs + i + 1, programs + i, (watcher->count++ - i) * sizeof(*programs));
	programs[i] = (struct watched) {
		id, .countdown = FIRST_WAIT_TICKS, .wanted = !watcher->subject_count
	};
	watcher->programs = programs;
	watcher->newest = id;
	return &programs[i];
}

static int scan_newer(struct watcher *watcher)
{
	u32 id = watcher->newest;
	int err;

	/* After a wrap, the old programs lie above the newest. */
	while ((err = next_program(&id)) > 0)
		if (find_watched(watcher, id) || !add_watched(watcher, id))
			return 0;
	return err;
}

/* Also forgets the programs that are gone, as their ids will be used again. */
static int scan_all(struct watcher *watcher)
{
	u32 id = 0, kept = 0;
	int err;

	while ((err = next_program(&id)) > 0) {
		struct watched *program = find_watched(watcher, id) ?: add_watched(watcher, id);

		if (program)
			program->seen = true;
	}
	for (u32 i = 0; i < watcher->count; i++) {
		if (!watcher->programs[i].seen && !err)
			continue;
		watcher->programs[i].seen = false;
		watcher->programs[kept++] = watcher->programs[i];
	}
	watcher->count = kept;
	return err;
}

/* A program is pinned some time after it is loaded. A path that leads nowhere may yet. */
static void scan_paths(struct watcher *watcher)
{
	for (u32 i = 0; i < watcher->subject_count; i++) {
		const struct subject *subject = &watcher->subjects[i];
		int id = subject->is_path ? pinned_program(subject->word) : 0;
		struct watched *program = id > 0 ? find_watched(watcher, id) : NULL;

		if (program && !program->wanted) {
			program->wanted = true;
			program->countdown = 1;
		}
	}
}

static void plan_retry(struct watched *program)
{
	program->wait = min_t(u32, 2 * program->wait ?: TICKS_A_SECOND, MAX_WAIT_TICKS);
	program->countdown = program->wait;
}

/* The module may take a boost back for a while, as when a tracer is attached. */
static int scan_refusals(struct watcher *watcher)
{
	struct refusals refusals;
	int err = read_refusals(watcher->booster->device, &refusals);

	for (int i = 0; i < refusals.count; i++) {
		struct watched *program = find_watched(watcher, refusals.entries[i].id);

		if (program && program->wanted && !program->countdown &&
		    is_temporary(refusals.entries[i].error))
			plan_retry(program);
	}
	free(refusals.entries);
	return err;
}

static void attend(struct watcher *watcher, struct watched *program)
{
	struct predjit_refusal attempt;

	for (u32 i = 0; !program->wanted && i < watcher->subject_count; i++) {
		int named = is_named(program->id, &watcher->subjects[i]);

		if (is_temporary(-named)) {
			plan_retry(program);
			return;
		}
		program->wanted = named > 0;
	}
	if (!program->wanted)
		return;

	try_boost(watcher->booster, program->id, &attempt);
	if (is_temporary(attempt.error))
		plan_retry(program);
	else
		program->wait = 0;
	if (attempt.error != ENOENT && (!attempt.error || attempt.error != program->error))
		queue_attempt(watcher->booster, &attempt);
	program->error = attempt.error;
}

/* Fails only if the kernel or the module lacks what watching needs. */
static int tick(struct watcher *watcher)
{
	bool full = watcher->ticks++ % FULL_SCAN_TICKS == 0;
	int err = full ? scan_all(watcher) ?: scan_refusals(watcher) : scan_newer(watcher);

	if (err && !is_temporary(-err))
		return err;
	scan_paths(watcher);
	for (u32 i = 0; i < watcher->count; i++)
		if (watcher->programs[i].countdown && !--watcher->programs[i].countdown)
			attend(watcher, &watcher->programs[i]);
	/* What cannot be printed now stays queued. */
	print_attempts(watcher->booster);
	return 0;
}

int watch(struct booster *booster, char *const *words, u32 count)
{
	const struct timespec interval = { .tv_nsec = 1000000000 / TICKS_A_SECOND };
	struct watcher watcher = { booster, calloc(count + 1, sizeof(struct subject)), count };
	sigset_t stop;
	int err;

	if (!watcher.subjects)
		return pju_no_memory();
	for (u32 i = 0; i < count; i++)
		parse_subject(words[i], &watcher.subjects[i]);
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);

	do {
		err = tick(&watcher);
	} while (!err && sigtimedwait(&stop, NULL, &interval) < 0);
	free(watcher.programs);
	free(watcher.subjects);
	return err;
}
