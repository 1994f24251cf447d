# make, make demo, make test [ONLY=pattern], make bench, make lint, make format, make install [PREFIX=folder]
# Each installs what it lacks. docs/development.md has the rest.
PREFIX ?= /usr/local
VERSION := 0.1.0

ifeq ($(filter clean format,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif

CFLAGS ?= -O2 -g -flto=auto
WERROR ?= -Werror
PACKAGES := luajit libcurl libcjson yaml-0.1 libcrypto libpcre2-8 libmicrohttpd expat libisal libxxhash libseccomp
PROJECT_CFLAGS = -std=gnu2x -D_GNU_SOURCE -DAUTOSCALER_VERSION='"$(VERSION)"' -I. \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))) \
	-Wall -Wextra -Wshadow $(WERROR) -ffp-contract=off
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lev -l:libprotobuf-nanopb.a -lm
# The sanitizers do not see a read of an uninitialized local, so compilers that can (GCC from 12) fill locals with garbage.
GARBAGE = $(shell $(CC) -ftrivial-auto-var-init=pattern -E -x c /dev/null >/dev/null 2>&1 && echo -ftrivial-auto-var-init=pattern)
# Compiling takes nearly twice as long with -O1 -g. For a debugger that shows variables, set SANITIZE_CFLAGS='-Og -g'.
SANITIZE_CFLAGS ?= -Og -g1
# A position-independent program would relocate the sanitizers' 300,000 pointers at each of its many starts.
SANITIZE = $(SANITIZE_CFLAGS) -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all $(GARBAGE) -no-pie

find = $(sort $(shell find $(wildcard $(1)) /dev/null -type f $(2)))
SOURCES := $(call find,core providers,-name '*.c')
EMBEDDED := $(call find,policies lua examples/demo.yaml examples/shop.yaml examples/template deploy/completions web/page,! -name '*.md')
OBJECTS := $(SOURCES:%.c=%.o) build/embedded_files.o
UNIT_TESTS := $(patsubst %.c,build/sanitized/%,$(wildcard spec/unit/*_test.c))
TOOLS := $(patsubst %.c,build/sanitized/%,$(wildcard spec/tools/*.c))

# `make V=1` shows the commands.
step = $(if $(V),,@echo '$(1)';) mkdir -p $(@D);

.PHONY: all demo clean build-packages test-packages lint-packages always
.DELETE_ON_ERROR:
all: build/autoscaler

demo: build/autoscaler
	@build/autoscaler demo

clean:
	rm -rf build

build-packages test-packages lint-packages:
	@scripts/install-packages $(@:-packages=)
test-packages lint-packages: build-packages

# Changes when a file is added or removed, which no file's own time shows.
build/inputs: always
	@mkdir -p $(@D); echo $(SOURCES) $(EMBEDDED) | cmp -s - $@ || echo $(SOURCES) $(EMBEDDED) > $@

build/embedded_files.c: scripts/embed scripts/list-busted $(EMBEDDED) build/inputs | build-packages
	$(call step,embed) busted=$$(scripts/list-busted) && scripts/embed $(EMBEDDED) $$busted > $@

build/release/%.o: %.c | build-packages
	$(call step,cc $<) $(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# With make's jobserver in MAKEFLAGS but closed to it, GCC's link-time optimizer would use only one core.
build/autoscaler: $(OBJECTS:%=build/release/%)
	$(call step,link $@) MAKEFLAGS= $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Tests

build/sanitized/%.o: %.c | build-packages
	$(call step,cc $< (sanitized)) $(CC) $(PROJECT_CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

build/sanitized/autoscaler: $(OBJECTS:%=build/sanitized/%)
	$(call step,link $@) $(CC) $(SANITIZE) -o $@ $^ $(LIBS)

build/sanitized/library.a: $(filter-out %/core/main.o,$(OBJECTS:%=build/sanitized/%))
	$(call step,archive $@) rm -f $@ && $(AR) qcsTP $@ $^

$(UNIT_TESTS): %: %.o build/sanitized/spec/unit/harness.o build/sanitized/library.a
	$(call step,link $@) $(CC) $(SANITIZE) -o $@ $^ $(LIBS)

build/sanitized/spec/unit/server_test: LIBS += -lssl

$(TOOLS): %: %.o build/sanitized/library.a
	$(call step,link $@) $(CC) $(SANITIZE) -o $@ $^ $(LIBS)

.PHONY: test
test: build/autoscaler build/sanitized/autoscaler $(UNIT_TESTS) $(TOOLS) test-packages
	@tools=$$(scripts/install-test-tools) && PATH=$$tools luajit spec/run.lua '$(ONLY)'

# Lint

C_FILES := $(call find,core providers spec,-name '*.[ch]')
LUA_FILES := $(call find,core providers lua policies examples spec scripts,-name '*.lua')
SHELL_FILES = .ci/run scripts/common.sh $(shell grep -rlE '^.!/bin/(ba)?sh' scripts)
WITH_LINT_TOOLS := PATH="$$PATH:$${XDG_CACHE_HOME:-$$HOME/.cache}/autoscaler/lint/bin"

.PHONY: lint lint-c lint-lua lint-shell lint-tools format
lint: lint-c lint-lua lint-shell $(patsubst %.c,build/lint/%.tidy,$(filter %.c,$(C_FILES)))

lint-tools: lint-packages
	@scripts/install-lint-tools

lint-c: lint-packages
	@clang-format --dry-run --Werror $(C_FILES)
	@scripts/check-includes $(filter-out spec/%,$(C_FILES))

# States to explore in each function. The default, 225,000, takes most of the time that CI has.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=8000
# clang-tidy comes without the sanitizers' headers, so it borrows the compiler's.
SANITIZER_HEADERS = -idirafter $(shell $(CC) -print-file-name=include)

build/lint/%.tidy: %.c .clang-tidy | lint-packages
	$(call step,tidy $<) $(CC) $(PROJECT_CFLAGS) -MM -MP -MT $@ -MF $(@:.tidy=.d) $<
	@clang-tidy --quiet $< -- $(PROJECT_CFLAGS) $(SANITIZER_HEADERS) $(ANALYZER_BUDGET) > $@ 2>&1 || { cat $@; false; }

lint-lua: lint-tools
	@luacheck --quiet --no-color $(LUA_FILES)
	@$(WITH_LINT_TOOLS) stylua --check $(LUA_FILES)
	@$(WITH_LINT_TOOLS) scripts/check-lua-types

lint-shell: lint-packages
	@shellcheck $(SHELL_FILES)

format: lint-tools
	@clang-format -i $(C_FILES)
	@$(WITH_LINT_TOOLS) stylua $(LUA_FILES)

include $(wildcard mk/*.mk)
-include $(call find,build,-name '*.d')
