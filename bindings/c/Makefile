# make          the static and shared libraries
# make test     the C test against both, under valgrind
# make llama    the llama.cpp example; pkg-config must find llama.pc

PROFILE ?= release
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),../../target))
LIB := $(TARGET)/$(patsubst dev,debug,$(PROFILE))
OUT := $(TARGET)/c

CFLAGS ?= -O2
COMPILE := $(CC) -std=c11 -Wall -Wextra -Werror -pedantic -Iinclude $(CFLAGS)
STATIC := $(LIB)/liblogitgate.a -lm -lpthread -ldl
SHARED := -L$(LIB) -llogitgate -Wl,-rpath,$(LIB)
LLAMA = $(shell pkg-config --cflags --libs llama) -Wl,-rpath,$(shell pkg-config --variable=libdir llama)

.PHONY: libraries test llama

libraries:
	cargo build --package logitgate-c --profile $(PROFILE)
	mkdir -p $(OUT)

test: libraries
	$(COMPILE) tests/api.c $(STATIC) -o $(OUT)/api-static
	$(COMPILE) tests/api.c $(SHARED) -o $(OUT)/api-shared
	$(OUT)/api-static $(OUT)/scratch
	valgrind --quiet --leak-check=full --suppressions=tests/valgrind.supp --error-exitcode=1 \
		$(OUT)/api-shared $(OUT)/scratch

llama: libraries
	$(COMPILE) examples/llama.cpp/generate.c examples/llama.cpp/sampler.c $(STATIC) $(LLAMA) -o $(OUT)/llama-generate
	$(COMPILE) examples/llama.cpp/compare.c examples/llama.cpp/sampler.c $(STATIC) $(LLAMA) -o $(OUT)/llama-compare
