# make fuzz [FUZZ=targets] [FUZZ_SECONDS=600], and the seeded run of the same targets that `make test` has.
FUZZ ?= $(notdir $(wildcard spec/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
# Clang says that AddressSanitizer is on by other means than GCC's macro.
FUZZ_CFLAGS = $(SANITIZE) -O1 -Wno-error -Wno-unused-command-line-argument -D__SANITIZE_ADDRESS__ -DARENA_RED_ZONES

# spec/fuzz/network.c takes the place of the HTTP client and of subprocesses, so no input can reach a network or run
# a program.
FUZZED := $(filter-out core/main.o core/net/http.o core/net/subprocess.o,$(OBJECTS)) \
	$(patsubst %.c,%.o,$(filter-out %_main.c,$(wildcard spec/fuzz/*.c)))

build/fuzz/%.o: %.c | fuzz-packages
	$(call step,cc $< (fuzz)) $(FUZZ_CC) $(PROJECT_CFLAGS) $(FUZZ_CFLAGS) \
		$(if $(filter spec/%,$<),,-fsanitize=fuzzer-no-link) -MMD -MP -c -o $@ $<

build/fuzz/fuzzer: $(addprefix build/fuzz/,$(FUZZED) spec/fuzz/libfuzzer_main.o)
	$(call step,link $@) $(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)

build/sanitized/spec/fuzz/seeded: $(addprefix build/sanitized/,$(FUZZED) spec/fuzz/seeded_main.o)
	$(call step,link $@) $(CC) $(SANITIZE) -o $@ $^ $(LIBS)

test: build/sanitized/spec/fuzz/seeded

.PHONY: fuzz fuzz-packages
fuzz: build/fuzz/fuzzer
	@scripts/fuzz $(FUZZ_SECONDS) $(FUZZ)

fuzz-packages: build-packages
	@scripts/install-packages fuzz
