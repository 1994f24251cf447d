# make faults [SEEDS=1-200], make soak [ROUNDS=2000]. See docs/failures.md.
SEEDS ?= 1-200
FAULTS_CLOCK := build/spec/faults/clock.so

$(FAULTS_CLOCK): spec/faults/clock.c | build-packages
	$(call step,cc $<) $(CC) $(PROJECT_CFLAGS) -O2 -shared -fPIC -o $@ $<

test: $(FAULTS_CLOCK)

.PHONY: faults
faults: build/sanitized/autoscaler $(FAULTS_CLOCK) test-packages
	@tools=$$(scripts/install-test-tools) && PATH=$$tools luajit spec/faults/run.lua '$(SEEDS)'

ROUNDS ?= 2000

.PHONY: soak
soak: build/autoscaler $(FAULTS_CLOCK) test-packages
	@tools=$$(scripts/install-test-tools) && PATH=$$tools luajit spec/faults/run_soak.lua '$(ROUNDS)'
