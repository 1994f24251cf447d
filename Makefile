PREFIX ?= /usr/local
VERSION := 0.1.0

CFLAGS ?= -O2 -g
PACKAGES := luajit libcurl libcjson yaml-0.1 libcrypto libpcre2-8 libmicrohttpd expat
PROJECT_CFLAGS = -std=gnu2x -D_GNU_SOURCE -DAUTOSCALER_VERSION='"$(VERSION)"' -I. \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))) \
	-Wall -Wextra -Wshadow -Werror -ffp-contract=off
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lev -lm
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

SOURCES := $(sort $(shell find core providers -name '*.c'))
EMBEDDED := $(sort $(shell find policies lua examples/demo.yaml -type f ! -name '*.md' 2>/dev/null))
OBJECTS := $(SOURCES:%.c=%.o) build/embedded_files.o

.PHONY: all clean
all: build/autoscaler

build/autoscaler: $(OBJECTS:%=build/release/%)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

build/sanitized/autoscaler: $(OBJECTS:%=build/sanitized/%)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS)

build/release/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

build/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

build/embedded_files.c: scripts/embed $(EMBEDDED)
	@mkdir -p $(@D)
	scripts/embed $(EMBEDDED) > $@.new && mv $@.new $@

clean:
	rm -rf build

-include $(wildcard $(foreach flavour,release sanitized,$(OBJECTS:%.o=build/$(flavour)/%.d)))
