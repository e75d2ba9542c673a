// SPDX-License-Identifier: GPL-2.0
/* Reads the command line, runs one subcommand and turns its outcome into an exit status. */
#include <getopt.h>

#include "command.h"
#include "output.h"

/* Help for what only a command with its own copy of the compiler can do. */
#ifdef WITHOUT_TARGETS
#define OFFLINE(text) ""
#else
#define OFFLINE(text) text
#endif

static const char help[] =
	"Compile BPF to native code, and run it on packets.\n"
	"\n"
	"  predjit run     PROGRAM [INPUT]        print the result for each input\n"
	"                  [--verbose]            and then the global variables\n"
	"  predjit dump    PROGRAM                print the native code\n"
	"                  [--bytecode]" OFFLINE(" [--target CPU] [--ir PASS,...]") "\n"
	"  predjit dump    --boosted LOADED\n"
	"  predjit dump    --address ADDRESS      mark the instruction that an oops names\n"
	"  predjit attach  DEV PROGRAM --drop|--keep|--count [--egress]\n"
	"                  [--name NAME] [--replace]\n"
	"  predjit detach  DEV [NAME] [--egress]  remove one handler, or all of them\n"
	"  predjit detach  --all\n"
	"  predjit list                           show handlers, boosts and refusals\n"
	"  predjit symbols                        print generated code's addresses, as a perf map\n"
	"  predjit boost   LOADED...|--all        recompile programs that the kernel runs\n"
	"                  [--verbose]            and say which helper calls are expanded\n"
	"  predjit boost   --watch [LOADED...]    go on to boost programs as they are loaded\n"
	"  predjit unboost LOADED...|--all\n"
	"  predjit bench   PROGRAM INPUT          time it beside the kernel's own code\n"
	"                  [--repeat N] [--no-kernel]\n"
	OFFLINE("  predjit passes | targets               name the compiler's passes, or its CPUs\n")
	"\n"
	"  PROGRAM  FILE [--function NAME]        an object from clang -g -target bpf\n"
	"           --filter EXPR|FILE            a tcpdump expression\n"
	"           --classic TEXT|FILE           the output of tcpdump -ddd\n"
	"           --hex BYTES|FILE              eBPF in its little-endian encoding\n"
	"  INPUT    --pcap FILE | --mem BYTES|FILE\n"
	"  LOADED   ID | NAME | PATH              a BPF program in the kernel; PATH is its pin\n"
	"\n"
	"  --link TYPE         the header that the program expects, such as EN10MB or RAW\n"
	"  --result-bits N     the width of the return type, for an object built without -g\n"
	"  --budget N          how much work loops may do for each packet\n"
	OFFLINE("  --disable PASS,...  switch passes off\n")
	"  --json              print a table as JSON\n"
	"\n"
	"Examples:\n"
	"  predjit attach eth0 --filter 'udp port 19' --drop\n"
	"  predjit run handler.o --pcap sample.pcap\n"
	OFFLINE("  predjit dump --target mips --filter 'tcp port 22' --bytecode\n")
	"  predjit boost --all\n";

/* Above every character, so that getopt's own results stay apart. */
#define LONG(id) (256 + (id))

static const struct option options[OPTION_TOTAL + 1] = {
	[OPT_FUNCTION] = { "function", required_argument, NULL, LONG(OPT_FUNCTION) },
	[OPT_HEX] = { "hex", required_argument, NULL, LONG(OPT_HEX) },
	[OPT_CLASSIC] = { "classic", required_argument, NULL, LONG(OPT_CLASSIC) },
	[OPT_FILTER] = { "filter", required_argument, NULL, LONG(OPT_FILTER) },
	[OPT_LINK] = { "link", required_argument, NULL, LONG(OPT_LINK) },
	[OPT_DISABLE] = { "disable", required_argument, NULL, LONG(OPT_DISABLE) },
	[OPT_RESULT_BITS] = { "result-bits", required_argument, NULL, LONG(OPT_RESULT_BITS) },
	[OPT_BUDGET] = { "budget", required_argument, NULL, LONG(OPT_BUDGET) },
	[OPT_PCAP] = { "pcap", required_argument, NULL, LONG(OPT_PCAP) },
	[OPT_MEM] = { "mem", required_argument, NULL, LONG(OPT_MEM) },
	[OPT_REPEAT] = { "repeat", required_argument, NULL, LONG(OPT_REPEAT) },
	[OPT_NO_KERNEL] = { "no-kernel", no_argument, NULL, LONG(OPT_NO_KERNEL) },
	[OPT_TARGET] = { "target", required_argument, NULL, LONG(OPT_TARGET) },
	[OPT_IR] = { "ir", required_argument, NULL, LONG(OPT_IR) },
	[OPT_BYTECODE] = { "bytecode", no_argument, NULL, LONG(OPT_BYTECODE) },
	[OPT_BOOSTED] = { "boosted", required_argument, NULL, LONG(OPT_BOOSTED) },
	[OPT_ADDRESS] = { "address", required_argument, NULL, LONG(OPT_ADDRESS) },
	[OPT_DROP] = { "drop", no_argument, NULL, LONG(OPT_DROP) },
	[OPT_KEEP] = { "keep", no_argument, NULL, LONG(OPT_KEEP) },
	[OPT_COUNT] = { "count", no_argument, NULL, LONG(OPT_COUNT) },
	[OPT_EGRESS] = { "egress", no_argument, NULL, LONG(OPT_EGRESS) },
	[OPT_NAME] = { "name", required_argument, NULL, LONG(OPT_NAME) },
	[OPT_REPLACE] = { "replace", no_argument, NULL, LONG(OPT_REPLACE) },
	[OPT_ALL] = { "all", no_argument, NULL, LONG(OPT_ALL) },
	[OPT_WATCH] = { "watch", no_argument, NULL, LONG(OPT_WATCH) },
	[OPT_VERBOSE] = { "verbose", no_argument, NULL, LONG(OPT_VERBOSE) },
	[OPT_JSON] = { "json", no_argument, NULL, LONG(OPT_JSON) },
	[OPT_HELP] = { "help", no_argument, NULL, LONG(OPT_HELP) },
};

#define PROGRAM	(BIT(OPT_FUNCTION) | BIT(OPT_HEX) | BIT(OPT_CLASSIC) | BIT(OPT_FILTER) | \
		 BIT(OPT_LINK) | BIT(OPT_DISABLE) | BIT(OPT_RESULT_BITS) | BIT(OPT_BUDGET))
#define INPUT	(BIT(OPT_PCAP) | BIT(OPT_MEM))

static const struct command {
	const char *name;
	int (*run)(const struct arguments *args);
	bool has_subject;
	unsigned long options;
} commands[] = {
	{ "run", do_run, false, PROGRAM | INPUT | BIT(OPT_VERBOSE) },
	{ "dump", do_dump, false, PROGRAM | BIT(OPT_TARGET) | BIT(OPT_IR) | BIT(OPT_BYTECODE) |
				  BIT(OPT_BOOSTED) | BIT(OPT_ADDRESS) },
	{ "attach", do_attach, true, PROGRAM | BIT(OPT_DROP) | BIT(OPT_KEEP) | BIT(OPT_COUNT) |
				     BIT(OPT_EGRESS) | BIT(OPT_NAME) | BIT(OPT_REPLACE) },
	{ "detach", do_detach, true, BIT(OPT_EGRESS) | BIT(OPT_NAME) | BIT(OPT_ALL) },
	{ "list", do_list, false, BIT(OPT_JSON) },
	{ "symbols", do_symbols, false, BIT(OPT_JSON) },
	{ "boost", do_boost, false, BIT(OPT_ALL) | BIT(OPT_WATCH) | BIT(OPT_DISABLE) |
				    BIT(OPT_VERBOSE) | BIT(OPT_JSON) },
	{ "unboost", do_unboost, false, BIT(OPT_ALL) },
	{ "bench", do_bench, false, PROGRAM | INPUT | BIT(OPT_REPEAT) | BIT(OPT_NO_KERNEL) |
				    BIT(OPT_JSON) },
	{ "passes", do_passes, false, BIT(OPT_JSON) },
	{ "targets", do_targets, false, BIT(OPT_JSON) },
};

static int take_option(const struct command *command, enum option_id id, struct arguments *args)
{
	const char *name = options[id].name;

	if (id != OPT_HELP && !(command->options & BIT(id)))
		return misuse("%s takes no --%s", command->name, name);
	if (args->option[id] && (id == OPT_DISABLE || id == OPT_IR))
		return misuse("give --%s once, with commas between the passes", name);
	if (args->option[id] && optarg)
		return misuse("--%s is given twice", name);
	args->option[id] = optarg ?: "";
	return DONE;
}

static int take_word(const struct command *command, const char *word, struct arguments *args)
{
	if (command->has_subject && !args->subject)
		args->subject = word;
	else if (command->run == do_detach && !args->option[OPT_NAME])
		args->option[OPT_NAME] = word;
	else if (args->option[OPT_FILTER] || command->run == do_detach)
		return misuse("unexpected '%s'; put the whole expression in quotes", word);
	else if (command->options & BIT(OPT_FUNCTION) && !args->file)
		args->file = word;
	else if (args->file)
		return misuse("unexpected '%s'; an expression needs --filter, a capture --pcap",
			      word);
	else
		return misuse("unexpected '%s'", word);
	return DONE;
}

static int parse(const struct command *command, int argc, char **argv, struct arguments *args)
{
	int found, err = DONE;

	while (!err && (found = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (found == ':')
			return misuse("%s needs a value", argv[optind - 1]);
		if (found == '?' && optopt >= LONG(0))
			return misuse("--%s takes no value", options[optopt - LONG(0)].name);
		if (found == '?' && optopt)
			return misuse("unknown option '-%c'; options start with '--'", optopt);
		if (found == '?')
			return misuse("unknown option '%s'", argv[optind - 1]);
		err = take_option(command, found == 'h' ? OPT_HELP : found - LONG(0), args);
	}
	if (command->run == do_boost || command->run == do_unboost) {
		args->programs = argv + optind;
		args->program_count = argc - optind;
		return err;
	}
	while (!err && optind < argc)
		err = take_word(command, argv[optind++], args);
	return err;
}

static int show(const char *text)
{
	fputs(text, stdout);
	return DONE;
}

static int dispatch(int argc, char **argv)
{
	struct arguments args = {};

	if (!argc) {
		fputs(help, stderr);
		return misuse("name a command");
	}
	if (!strcmp(*argv, "help") || !strcmp(*argv, "--help") || !strcmp(*argv, "-h"))
		return show(help);
	if (!strcmp(*argv, "--version"))
		return show("predjit " VERSION "\n");
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++)
		if (!strcmp(*argv, c->name))
			return parse(c, argc, argv, &args) ?:
			       args.option[OPT_HELP] ? show(help) : c->run(&args);
	if (**argv == '-')
		return misuse("name a command before '%s'", *argv);
	return misuse("unknown command '%s'", *argv);
}

int main(int argc, char **argv)
{
	int outcome = dispatch(argc - 1, argv + 1);

	if (outcome == DONE && (fflush(stdout) || ferror(stdout)))
		outcome = pju_fail(EIO, "cannot write the output: %m");
	if (outcome == MISUSED)
		complain("%s; see 'predjit --help'", pju_error());
	else if (outcome < 0)
		complain("%s", pju_error());
	return outcome < 0 ? FAILED : outcome;
}
