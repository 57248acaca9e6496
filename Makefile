# make         builds everything into build/
# make demo    trains a model on 8 emulated hosts, under Gloo and under wiresum
# make test | test-kernels | bench | lint | format | clean
#
# Every target but the first installs what it lacks, and says so.

CLANG ?= clang
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin command -v bpftool || echo bpftool)
MPICC ?= mpicc
CFLAGS ?= -O3 -g
B ?= build

SETUP := netns-testbed/setup.sh
TORCH_PYTHON := .venv/python
JOBS := -j$(shell nproc) --no-print-directory

WARNINGS := -Wall -Wextra -Werror
COMMON_FLAGS := -std=gnu11 -fno-strict-aliasing -I. $(WARNINGS)
USER_FLAGS := $(COMMON_FLAGS) -D_GNU_SOURCE -Iuser/client/include -isystem $(B)/skeletons \
	-isystem /usr/include/libnl3 -fPIC -pthread
BPF_FLAGS := $(COMMON_FLAGS) -target bpf -mcpu=v3 -O2 -g \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu

objects = $(patsubst %.c,$(B)/objects/%.o,$(filter-out %.bpf.c,$(wildcard $(1))))
BASE := $(call objects,user/base/*.c)
PROTO := $(call objects,user/proto/*.c user/plan/plan.c)
LOADER := $(call objects,loader/*.c)
AGGREGATE := $(call objects,user/aggregate/*.c)
CLIENT := $(call objects,user/client/*.c) $(AGGREGATE)
PLAN := $(filter-out $(PROTO),$(call objects,user/plan/*.c))
TOPOLOGY := $(call objects,user/topology/*.c user/plan/fabric.c)
AGENT := $(call objects,user/agent/*.c user/controller/*.c) $(AGGREGATE) $(PLAN) $(TOPOLOGY)
CLI := $(call objects,user/cli/*.c)
TESTBED := $(call objects,netns-testbed/*.c) $(TOPOLOGY)
SUPPORT := $(call objects,tests/support/*.c) $(LOADER) $(BASE)

PYTHON_PACKAGE := $(patsubst user/torch/%,$(B)/python/%,$(wildcard user/torch/wiresum/*.py)) \
	$(B)/python/wiresum/libwiresum.so
UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/unit/test_*.c))
XDP_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/xdp/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/netns/ranks/*.c))
BENCH_PROGRAMS := $(B)/bench/xdp_speed $(B)/bench/mpi_peer

.PHONY: all demo test test-kernels bench lint format clean
.PHONY: skeletons sanitized rank-programs test-programs bench-programs
.DELETE_ON_ERROR:
.SECONDARY:

all: $(B)/wiresum $(B)/wiresum-agent $(B)/wiresum-testbed $(B)/libwiresum.so $(PYTHON_PACKAGE)

# BPF programs, embedded in skeletons

vpath %.bpf.c bpf netns-testbed tests/support
SKELETONS := $(patsubst %.bpf.c,$(B)/skeletons/%.skel.h,$(notdir \
	$(wildcard bpf/*.bpf.c netns-testbed/*.bpf.c tests/support/*.bpf.c)))
skeletons: $(SKELETONS)

$(B)/skeletons/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(B)/skeletons/%.skel.h: $(B)/skeletons/%.bpf.o
	{ echo '/* NOLINTBEGIN */' && $(BPFTOOL) gen skeleton $< && echo '/* NOLINTEND */'; } > $@

# Userspace

$(B)/objects/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

define link
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) -pthread $(filter %.o,$^) $(1) -o $@
endef

LIBRARY_FLAGS := -shared -Wl,--version-script=user/client/exports.map,--no-undefined,-z,nodelete
$(B)/libwiresum.so: $(CLIENT) $(PROTO) $(BASE) user/client/exports.map
	$(call link,$(LIBRARY_FLAGS) -ljansson)

$(B)/wiresum: $(CLI) $(CLIENT) $(PROTO) $(BASE)
	$(call link,-ljansson -lm)

$(B)/wiresum-agent: $(AGENT) $(LOADER) $(PROTO) $(BASE)
	$(call link,-lbpf -levent_core -ljansson -lyaml -lClp -lnl-route-3 -lnl-3)

$(B)/wiresum-testbed: $(TESTBED) $(PROTO) $(BASE)
	$(call link,-lbpf -ljansson -lyaml)

$(B)/python/%.py: user/torch/%.py
	@mkdir -p $(@D)
	cp $< $@

$(B)/python/wiresum/libwiresum.so: $(B)/libwiresum.so
	@mkdir -p $(@D)
	ln -sfr $< $@

# Tests and benchmarks

$(B)/tests/unit/%: $(B)/objects/tests/unit/%.o $(SUPPORT) $(PLAN) $(PROTO) \
		$(B)/objects/user/client/congestion.o
	$(call link,-lcmocka -lmpfr -lbpf -lm -ljansson -lClp)

$(B)/tests/xdp/%: $(B)/objects/tests/xdp/%.o $(SUPPORT)
	$(call link,-lcmocka -lmpfr -lbpf -lm)

$(B)/tests/netns/ranks/%: $(B)/objects/tests/netns/ranks/%.o $(B)/libwiresum.so $(PROTO) $(BASE) \
		$(B)/objects/tests/support/reference.o
	$(call link,-L$(B) -lwiresum -Xlinker -rpath=$(abspath $(B)) -ljansson -lmpfr -lm)

$(B)/bench/xdp_speed: $(B)/objects/netns-testbed/bench/xdp_speed.o $(SUPPORT)
	$(call link,-lcmocka -lmpfr -lbpf -lm)

MPI_FLAGS = $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))
$(B)/objects/netns-testbed/bench/mpi_peer.o: CPPFLAGS += $(MPI_FLAGS)
$(B)/bench/mpi_peer: $(call objects,netns-testbed/bench/mpi_peer.c user/cli/sweep*.c) $(BASE)
	$(call link,$(shell $(MPICC) --showme:link) -lm)

$(B)/gradients.f32: tests/support/record_gradients.py netns-testbed/demo/fashion.py
	PYTHONPATH=netns-testbed/demo $(TORCH_PYTHON) $< $@

# The namespace tests run these.
SANITIZE := -O2 -g -fsanitize=address,undefined -fno-sanitize-recover=all
sanitized:
	@$(MAKE) --no-print-directory B=$(B)/sanitized CFLAGS='$(SANITIZE)' rank-programs

rank-programs: all $(TEST_PROGRAMS)
test-programs: rank-programs sanitized $(UNIT_TESTS) $(XDP_TESTS) $(B)/gradients.f32
bench-programs: all $(BENCH_PROGRAMS) $(B)/gradients.f32

demo:
	@$(SETUP) build testbed torch
	@$(MAKE) $(JOBS) -s all
	@netns-testbed/demo/demo.sh $(B)

test:
	@$(SETUP) build testbed torch test mpi
	@$(MAKE) $(JOBS) -s test-programs
	set -e; for test in $(UNIT_TESTS) $(XDP_TESTS); do $$test $(B)/gradients.f32; done
	WIRESUM_BUILD=$(B) /usr/bin/python3 -m pytest $(PYTEST_ARGS)

test-kernels:
	@$(SETUP) build testbed torch test kernels
	@$(MAKE) $(JOBS) -s test-programs
	tests/kernels/run.sh $(B) $(XDP_TESTS)

bench:
	@$(SETUP) build testbed torch test mpi
	@$(MAKE) $(JOBS) -s bench-programs
	WIRESUM_BUILD=$(B) $(TORCH_PYTHON) netns-testbed/bench/run.py $(BENCH_ARGS)

# Linters

sources = $(shell find bpf loader maps netns-testbed tests user -name '$(1)')
TIDY := $(addprefix tidy/,$(call sources,*.c))
LINTERS := .venv/lint/bin

tidy/%.bpf.c: $(SKELETONS)
	clang-tidy --quiet $*.bpf.c -- $(BPF_FLAGS) -fno-caret-diagnostics
tidy/%.c: $(SKELETONS)
	clang-tidy --quiet $*.c -- $(USER_FLAGS) $(MPI_FLAGS) -fno-caret-diagnostics

lint:
	@$(SETUP) build torch test mpi lint
	@clang-format --dry-run -Werror $(call sources,*.[ch])
	@$(MAKE) $(JOBS) -s -k $(TIDY)
	shellcheck .ci/run $(call sources,*.sh)
	$(LINTERS)/ruff check .
	$(LINTERS)/ruff format --check .
	$(LINTERS)/mypy --python-executable $(TORCH_PYTHON)

format:
	@$(SETUP) lint
	@clang-format -i $(call sources,*.[ch])
	$(LINTERS)/ruff format .

clean:
	rm -rf $(B)

-include $(shell find $(B)/objects $(B)/skeletons -name '*.d' 2>/dev/null)
