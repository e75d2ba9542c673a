// SPDX-License-Identifier: GPL-2.0
/* The watcher on a pretended kernel, whose ids can wrap and whose calls can fail. */
#include "watch.c"

#define PROGRAMS 8

static struct pretended {
	u32 id;				/* 0 for a free place */
	int error;			/* of a boost */
	u32 attempts, lines;
} kernel[PROGRAMS];

static struct booster booster;
static struct watcher watcher;
static u32 questions, taken_back;
static int listing_error, tests, failures;

static struct pretended *find(u32 id)
{
	for (struct pretended *program = kernel; program < kernel + PROGRAMS; program++)
		if (program->id == id)
			return program;
	abort();
}

int next_program(u32 *id)
{
	u32 next = U32_MAX;

	questions++;
	if (listing_error)
		return -listing_error;
	for (int i = 0; i < PROGRAMS; i++)
		if (kernel[i].id > *id)
			next = min(next, kernel[i].id);
	*id = next;
	return next != U32_MAX;
}

void try_boost(const struct booster *booster, u32 id, struct predjit_refusal *attempt)
{
	find(id)->attempts++;
	*attempt = (struct predjit_refusal) { id, .error = find(id)->error };
}

int queue_attempt(struct booster *booster, const struct predjit_refusal *attempt)
{
	find(attempt->id)->lines++;
	return 0;
}

int read_refusals(int device, struct refusals *refusals)
{
	*refusals = (struct refusals) { calloc(1, sizeof(*refusals->entries)), !!taken_back };
	*refusals->entries = (struct predjit_refusal) { taken_back, .error = EBUSY };
	taken_back = 0;
	return 0;
}

int print_attempts(struct booster *booster)
{
	return 0;
}

/* The tests on boards cover names and paths. */
int parse_subject(const char *word, struct subject *subject)
{
	abort();
}

int pinned_program(const char *path)
{
	abort();
}

int is_named(u32 id, const struct subject *subject)
{
	abort();
}

static struct pretended *load(u32 id, int error)
{
	struct pretended *program = find(0);

	*program = (struct pretended) { id, error };
	return program;
}

static int run(u32 ticks)
{
	int err = 0;

	questions = 0;
	while (!err && ticks--)
		err = tick(&watcher);
	return err;
}

static void expect(const char *name, bool holds)
{
	printf("%sok %d the watcher %s\n", holds ? "" : "not ", ++tests, name);
	failures += !holds;
}

static void test_ids(void)
{
	struct pretended *old = load(S32_MAX - 2, 0), *last, *wrapped, *next;

	run(1);
	last = load(S32_MAX - 1, 0);
	run(1);
	expect("leaves a new program for one tick", !last->attempts);
	run(1);
	expect("and then takes it", old->attempts == 1 && last->attempts == 1);
	run(FULL_SCAN_TICKS - 3);
	expect("asks once in an idle tick", questions == FULL_SCAN_TICKS - 3);

	wrapped = load(1, 0);
	run(1);
	next = load(2, 0);
	run(2);
	expect("follows ids that wrap", wrapped->attempts == 1 && next->attempts == 1);
	run(1);
	expect("is as cheap after a wrap", questions == 1);

	old->id = 0;
	run(FULL_SCAN_TICKS);
	old = load(S32_MAX - 2, 0);
	run(FULL_SCAN_TICKS);
	expect("takes an id that is used again", old->attempts == 1 && last->attempts == 1);
}

static void test_failures(void)
{
	struct pretended *refused = load(3, EOPNOTSUPP), *starved = load(4, ENOMEM), *unseen;

	for (int i = 0; i < FULL_SCAN_TICKS && !starved->attempts; i++)
		run(1);
	/* The waits are 1, 2, 4, 8 and 16 seconds. */
	run(31 * TICKS_A_SECOND);
	expect("tries a refused program once", refused->attempts == 1 && refused->lines == 1);
	expect("retries ever more slowly, and says so once",
	       starved->attempts == 6 && starved->lines == 1);
	starved->error = 0;
	run(2 * MAX_WAIT_TICKS);
	expect("logs the retry that works", starved->attempts == 7 && starved->lines == 2);

	taken_back = starved->id;
	run(FULL_SCAN_TICKS + TICKS_A_SECOND);
	expect("retries what the module took back", starved->attempts == 8 && starved->lines == 3);

	listing_error = ENOMEM;
	unseen = load(5, 0);
	expect("outlives a scan that fails", !run(FULL_SCAN_TICKS) && !unseen->attempts);
	listing_error = 0;
	run(FULL_SCAN_TICKS);
	expect("then catches up, and has forgotten nothing",
	       unseen->attempts == 1 && refused->attempts == 1);
	listing_error = EPERM;
	expect("ends if it may not list programs", run(1) == -EPERM);
}

int main(void)
{
	watcher.booster = &booster;
	test_ids();
	test_failures();
	free(watcher.programs);
	return failures;
}
