# The release binary is hardened whatever CFLAGS says. glibc's checked functions need the optimizer.
FORTIFY := $(if $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS)))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
override CFLAGS += $(FORTIFY) -fPIE -fstack-protector-strong -fstack-clash-protection -Wformat-security
override LDFLAGS += -pie -Wl,-z,relro,-z,now,-z,noexecstack

$(OBJECTS:%=build/release/%): mk/hardening.mk
