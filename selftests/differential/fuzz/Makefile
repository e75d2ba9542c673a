# SPDX-License-Identifier: GPL-2.0
# The long tests on the host.
#
#   make fuzz          all of the following
#   make million       COUNT programs from each of six generators, on each board's target
#   make ir            a tenth as many, with only the IR run
#   make csmith        CSMITH seeds of csmith, at three levels, on each board's target
#   make suites        every suite, on every target; a few programs with each pass off in turn
#   make libfuzzer     SECONDS of libFuzzer, with ASan and UBSan
#   make coverage      the share of the compiler's lines that the suites reach
#   make faults        how many planted faults the suites catch
#   make check         that faults.tsv fits the source, and a moment of libFuzzer, as TAP

PJ_ROOT := $(abspath ../../..)
override O := $(abspath $(or $(O),$(PJ_ROOT)/build/fuzz))
VECTORS ?= $(PJ_ROOT)/../shared/vectors
SEED ?= 1
# A few in a hundred are refused, as mutants may be. This leaves a million that run.
COUNT ?= 270000
SAMPLE ?= 8
SECONDS ?= 1800
CSMITH ?= 1000

share = $$((($(COUNT) + $(1) - 1) / $(1)))
host = $(MAKE) -s -C ../host O=$(O)
folders := --vectors $(VECTORS) --objects $(O)/objects --cases $(O)/cases
generated := raw,boost,mutants,frames,classic,expansions,callbacks
fuzzer := $(O)/libfuzzer/fuzz_compiler -seed=$(SEED) -max_len=2048 -len_control=0 -timeout=60 \
	-entropic=0 -artifact_prefix=$(O)/

.NOTPARALLEL:
.PHONY: fuzz million ir csmith suites libfuzzer coverage faults check
fuzz: million ir csmith suites libfuzzer coverage faults

million:
	+$(host) tuned
	$(O)/tuned/difftest --target $(or $(TARGETS),boards) --suite $(generated) \
		--sample $(SAMPLE) --seed $(SEED) --count $(COUNT)

ir:
	+$(host) fast
	$(O)/fast/difftest --target $(or $(TARGETS),boards) --suite $(generated) --ir-only \
		--seed $$(($(SEED) + 3 * $(COUNT))) --count $(call share,10)

csmith:
	+$(host) fast csmith CSMITH_SEED=$(SEED) CSMITH_COUNT=$(CSMITH)
	$(O)/fast/difftest --target $(or $(TARGETS),boards) --suite csmith --csmith $(O)/csmith

suites:
	+$(host) fast cases objects C_PROGRAMS=$(call share,900)
	$(O)/fast/difftest --target $(or $(TARGETS),all) --suite all $(folders) --thorough \
		--seed $$(($(SEED) + $(COUNT))) --count $(call share,200)
	$(O)/fast/difftest --target $(or $(TARGETS),boards) --suite raw,boost,classic --each-pass \
		--seed $$(($(SEED) + 2 * $(COUNT))) --count $(call share,900)

libfuzzer:
	+$(host) libfuzzer
	mkdir -p $(O)/corpus
	$(fuzzer) -max_total_time=$(SECONDS) -print_final_stats=1 $(O)/corpus

coverage:
	+$(host) coverage cases objects
	find $(O)/coverage -name '*.gcda' -delete
	$(O)/coverage/difftest --target armv5,mips,ppc64le --suite all $(folders) --count 200
	$(O)/coverage/difftest --target all --suite raw,boost,classic --seed 1000 --count 100
	$(O)/coverage/difftest --target arm --object $(O)/objects/random1.v4.O2.o \
		--dump all >/dev/null
	./coverage.sh $(O)/coverage

faults:
	./plant_faults.sh $(O)/faults

check:
	+@$(host) libfuzzer
	@echo 1..2
	@grep -v '^#' faults.tsv | cut -f1,3 | while read -r file text; do \
		grep -qF -- "$$text" $(PJ_ROOT)/$$file || { echo "not ok 1 $$file lacks $$text"; exit 1; }; \
	done && echo 'ok 1 every fault can still be planted'
	@$(fuzzer) -runs=1500 >$(O)/check.log 2>&1 && echo 'ok 2 libFuzzer' || \
		{ tail -n 100 $(O)/check.log | sed 's/^/# /'; echo 'not ok 2 libFuzzer'; false; }
