# Fuzzing and injected faults; see docs/robustness.md. The end-to-end tests run a little of each.

# Each tests/fuzz/NAME.c is a libFuzzer target. Its corpus stays in the build folder between runs.
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_TARGETS ?= $(FUZZ_NAMES)
FUZZ_SECONDS ?= 300
FUZZ_PARTS := $(call objects,tests/fuzz/support/input.c tests/fuzz/support/sources.c) \
    $(BUILD)/libpixmill.a
FUZZ_WRAPPED := $(foreach name,malloc calloc realloc aligned_alloc mmap munmap px_read_file, \
    -Wl,--wrap=$(name))

$(FUZZ_NAMES:%=$(BUILD)/fuzzers/%): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(call say,LD)$(CC) -fsanitize=fuzzer $(PX_LDFLAGS) $(FUZZ_WRAPPED) $^ $(PX_LIBS) -o $@

REPLAYERS := $(FUZZ_NAMES:%=$(BUILD)/replay/%)
$(REPLAYERS): $(BUILD)/replay/%: $(BUILD)/obj/tests/fuzz/%.o \
    $(call objects,tests/fuzz/support/replay.c) $(FUZZ_PARTS)
	@mkdir -p $(@D)
	$(call say,LD)$(CC) $(PX_LDFLAGS) $(FUZZ_WRAPPED) $^ $(PX_LIBS) -o $@

# The stand-ins are called before a sanitizer is ready, so they are built without it.
$(call objects,tests/faults/faults.c): PX_CFLAGS += -fno-sanitize=all
$(BUILD)/pixmill-faults: $(call objects,$(call find_sources,tests/faults) $(CLI_SOURCES)) \
    $(BUILD)/libpixmill.a
	$(call say,LD)$(CC) $(PX_LDFLAGS) -Wl,--wrap=main $^ $(PX_LIBS) -o $@

# ThreadSanitizer has nothing to find in these.
e2e: $(if $(filter thread,$(SANITIZE)),,$(REPLAYERS) $(BUILD)/pixmill-faults)

.PHONY: fuzz faults
faults: all $(BUILD)/pixmill-faults $(BUILD)/tests/flipped_bits $(BUILD)/tests/lmdb $(VENV)/ready
	@PIXMILL_FAULTS=all $(BUILD)/tests/flipped_bits
	@PIXMILL_FAULTS=all $(BUILD)/tests/lmdb
	@PIXMILL_FAULTS=all PIXMILL_BUILD=$(abspath $(BUILD)) $(VENV)/bin/pytest -qs $(PYTEST_ARGS) \
	    tests/e2e/test_faults.py tests/e2e/test_limits.py

fuzz: $(BUILD)/pixmill $(VENV)/ready
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' \
	    $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzzers/%)
	@PYTHONPATH=tests/e2e $(VENV)/bin/python tests/fuzz/run.py $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)
