# make           builds everything into build/
# make worker    builds only what a job's hosts need, which takes no clang and no libbpf
# make install | install-worker | uninstall     with PREFIX, LIBDIR and DESTDIR
# make deb | wheel                              into build/packages/
# make demo      trains a model on 8 emulated hosts, under Gloo and under wiresum
# make test | test-kernels | test-gpu | bench | lint | format | clean
#
# Those that test, measure or lint install what they lack, and say so, as demo and deb do.

CLANG ?= clang
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin command -v bpftool || echo bpftool)
MPICC ?= mpicc mpicc.openmpi mpicc.mpich
CFLAGS ?= -O3 -g
B ?= build

VERSION := $(shell sed -n 's/^.define WIRESUM_VERSION "\(.*\)"/\1/p' user/client/include/wiresum.h)
SONAME := libwiresum.so.1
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
PROTO := $(call objects,user/proto/*.c user/plan/plan.c user/plan/rhythm.c)
LOADER := $(call objects,loader/*.c)
STACK := $(call objects,user/aggregate/stack.c user/aggregate/shortcut.c)
AGGREGATE := $(filter-out $(STACK),$(call objects,user/aggregate/*.c))
CLIENT := $(call objects,user/client/*.c) $(AGGREGATE)
PLAN := $(filter-out $(PROTO),$(call objects,user/plan/*.c))
TOPOLOGY := $(call objects,user/topology/*.c user/plan/fabric.c)
TELEMETRY := $(call objects,user/telemetry/*.c)
AGENT := $(call objects,user/agent/*.c user/controller/*.c) $(TELEMETRY) $(AGGREGATE) $(PLAN) $(TOPOLOGY)
SIM := $(call objects,user/sim/*.c user/telemetry/meter.c user/telemetry/traffic.c user/plan/*.c) $(TOPOLOGY)
CLI := $(call objects,user/cli/*.c)
TESTBED := $(call objects,netns-testbed/*.c) $(TOPOLOGY)
SUPPORT := $(call objects,tests/support/*.c) $(LOADER) $(BASE)

PYTHON_SOURCES := $(wildcard user/torch/wiresum/*.py)
PYTHON_PACKAGE := $(PYTHON_SOURCES:user/torch/%=$(B)/python/%) \
	$(addprefix $(B)/python/wiresum/,$(SONAME) wiresum)
UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/unit/test_*.c))
XDP_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/xdp/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/netns/ranks/*.c))
BENCH_PROGRAMS := $(addprefix $(B)/bench/,xdp_speed mpi_peer mpi_churn call_log idle_job)

.PHONY: all worker shims demo test test-kernels test-gpu bench lint format clean FORCE
.PHONY: skeletons sanitized rank-programs mpi-programs test-programs bench-programs
.DELETE_ON_ERROR:
.SECONDARY:

all: worker $(B)/wiresum-agent $(B)/wiresum-testbed $(B)/wiresum-sim
worker: $(B)/wiresum $(B)/libwiresum.so shims $(PYTHON_PACKAGE)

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

$(call objects,loader/*.c user/agent/*.c netns-testbed/*.c netns-testbed/bench/*.c tests/support/*.c \
	tests/xdp/*.c): | $(SKELETONS)

$(B)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

define link
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) -pthread $(filter %.o,$^) $(1) -o $@
endef

# The shims are found beside the library, and beside the installed programs' folder.
BESIDE := -Xlinker -rpath='$$ORIGIN'
SHARED := -shared $(BESIDE) -Xlinker --no-undefined -Xlinker -znodelete -Xlinker --version-script
$(B)/$(SONAME): $(CLIENT) $(PROTO) $(BASE) user/client/exports.map
	$(call link,$(SHARED)=user/client/exports.map -Xlinker -soname=$(SONAME) -ljansson -ldl)

$(B)/libwiresum.so: $(B)/$(SONAME)
	ln -sf $(SONAME) $@

$(B)/wiresum: $(CLI) $(CLIENT) $(PROTO) $(BASE)
	$(call link,$(BESIDE):'$$ORIGIN/..' -ljansson -ldl -lm)

$(B)/wiresum-agent: $(AGENT) $(LOADER) $(PROTO) $(BASE)
	$(call link,-lbpf -levent_core -levent_extra -ljansson -lyaml -lClp -lnl-route-3 -lnl-genl-3 -lnl-3 -lsodium -lcap -lm)

$(B)/wiresum-testbed: $(TESTBED) $(PROTO) $(BASE)
	$(call link,-lbpf -ljansson -lyaml)

$(B)/wiresum-sim: $(SIM) $(BASE)
	$(call link,-ljansson -lyaml -lClp -lm)

$(B)/python/%.py: user/torch/%.py
	@mkdir -p $(@D)
	cp $< $@

$(B)/python/wiresum/$(SONAME) $(B)/python/wiresum/wiresum: $(B)/python/wiresum/%: $(B)/%
	@mkdir -p $(@D)
	ln -sfr $< $@

# A shim for each family of MPI among the compilers of MPICC. libwiresum-mpi.so is the first's.

family_of = $(shell $(1) -E -dM -include mpi.h -xc /dev/null 2>/dev/null | awk \
	'$$2 == "OPEN_MPI" { f = "openmpi" } $$2 == "MPICH_VERSION" { f = "mpich" } END { if (NR) print f ? f : "other" }')
MPIS := $(foreach cc,$(MPICC),$(addsuffix :$(shell command -v $(cc)),$(call family_of,$(cc))))
FAMILIES := $(foreach mpi,$(MPIS),$(firstword $(subst :, ,$(mpi))))
mpicc_for = $(patsubst $(1):%,%,$(firstword $(filter $(1):%,$(MPIS))))
SHIMS := $(sort $(FAMILIES:%=$(B)/libwiresum-%.so))

shims: $(SHIMS)
ifneq ($(SHIMS),)
	@ln -sf libwiresum-$(firstword $(FAMILIES)).so $(B)/libwiresum-mpi.so
else ifeq ($(origin MPICC),file)
	@echo 'there is no mpicc, so libwiresum-mpi.so is left out' >&2
else
	$(error MPICC is '$(MPICC)', which cannot compile an MPI program)
endif

$(B)/objects/%.mpicc: FORCE
	@mkdir -p $(@D)
	@echo '$(call mpicc_for,$*)' | cmp -s - $@ || echo '$(call mpicc_for,$*)' > $@

$(B)/libwiresum-%.so: $(B)/objects/%.mpicc $(wildcard user/mpi/*) $(CLIENT) $(PROTO) $(BASE) $(STACK)
	$(call mpicc_for,$*) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(filter %.c %.o,$^) \
		$(SHARED)=user/mpi/exports.map -ljansson -ldl -lm -o $@

include user/packaging/packages.mk

# Tests and benchmarks

$(B)/tests/unit/%: $(B)/objects/tests/unit/%.o $(SUPPORT) $(PLAN) $(PROTO) $(TELEMETRY) \
		$(call objects,user/client/congestion.c user/client/codec.c user/client/cutter.c) $(STACK)
	$(call link,-lcmocka -lmpfr -lbpf -lm -ljansson -lClp)

$(B)/tests/xdp/%: $(B)/objects/tests/xdp/%.o $(SUPPORT) $(call objects,user/telemetry/sighting.c)
	$(call link,-lcmocka -lmpfr -lbpf -lm)

$(B)/tests/netns/ranks/%: $(B)/objects/tests/netns/ranks/%.o $(B)/libwiresum.so $(PROTO) $(BASE) \
		$(B)/objects/tests/support/reference.o
	$(call link,-L$(B) -lwiresum -Xlinker -rpath=$(abspath $(B)) -ljansson -lmpfr -lm)

$(B)/bench/xdp_speed: $(call objects,netns-testbed/bench/xdp_speed.c user/client/codec.c) $(SUPPORT)
	$(call link,-lcmocka -lmpfr -lbpf -lm)

$(B)/bench/call_log $(B)/bench/idle_job: $(B)/bench/%: $(B)/objects/netns-testbed/bench/%.o \
		$(call objects,user/cli/sweep_values.c) $(CLIENT) $(PROTO) $(BASE)
	$(call link,-ljansson -ldl -lm)

OPEN_MPI = $(call mpicc_for,openmpi)
MPI_FLAGS = $(addprefix -isystem ,$(shell $(OPEN_MPI) --showme:incdirs))
$(B)/objects/netns-testbed/bench/mpi_%.o: CPPFLAGS += $(MPI_FLAGS)
$(B)/bench/mpi_%: $(B)/objects/netns-testbed/bench/mpi_%.o $(call objects,user/cli/sweep*.c) $(BASE)
	$(call link,$(shell $(OPEN_MPI) --showme:link) -lm)

MPI_PROGRAMS := $(foreach family,openmpi mpich,$(B)/tests/mpi/calls.$(family) $(B)/tests/mpi/bindings.$(family))
# Debian's mpi4py is for Open MPI. The other has an MPICH of its own, and so a shim of its own.
mpi-programs: $(MPI_PROGRAMS) $(B)/bench/mpi_peer
	@MPICH_CC=$(CC) $(MAKE) --no-print-directory B=$(B)/tests/mpi/other MPICC=.venv/mpich/bin/mpicc shims

$(B)/tests/mpi/calls.%: tests/mpi/ranks/calls.c
	@mkdir -p $(@D)
	mpicc.$* $(USER_FLAGS) $(CFLAGS) -rdynamic $< -o $@

$(B)/tests/mpi/bindings.%: tests/mpi/ranks/bindings.f90
	@mkdir -p $(@D)
	mpifort.$* -w -fallow-argument-mismatch $< -o $@

$(B)/gradients.f32: tests/support/record_gradients.py netns-testbed/demo/fashion.py
	PYTHONPATH=netns-testbed/demo $(TORCH_PYTHON) $< $@

# The namespace tests run these.
SANITIZE := -O2 -g -fsanitize=address,undefined -fno-sanitize-recover=all
sanitized:
	@$(MAKE) --no-print-directory B=$(B)/sanitized CFLAGS='$(SANITIZE)' rank-programs

rank-programs: all $(TEST_PROGRAMS)
test-programs: rank-programs sanitized $(UNIT_TESTS) $(XDP_TESTS) $(B)/gradients.f32
bench-programs: rank-programs sanitized $(BENCH_PROGRAMS) $(B)/gradients.f32

demo:
	@$(SETUP) build testbed torch
	@$(MAKE) $(JOBS) -s all
	@netns-testbed/demo/demo.sh $(B)

test:
	@$(SETUP) build testbed torch test mpi deb
	@$(MAKE) $(JOBS) -s test-programs mpi-programs
	set -e; for test in $(UNIT_TESTS) $(XDP_TESTS); do $$test $(B)/gradients.f32; done
	WIRESUM_BUILD=$(B) /usr/bin/python3 -m pytest -n 2 --dist loadgroup $(PYTEST_ARGS)

test-kernels:
	@$(SETUP) build testbed torch test kernels
	@$(MAKE) $(JOBS) -s test-programs
	tests/kernels/run.sh $(B) $(XDP_TESTS)

test-gpu: worker
	set -e; for backend in nccl gloo wiresum; do PYTHONPATH=$(B)/python python3 -m torch.distributed.run \
		--nproc-per-node 4 tests/torch/ranks/on_gpu.py $$backend; done

bench:
	@$(SETUP) build testbed torch test mpi bench
	@$(MAKE) $(JOBS) -s bench-programs
	WIRESUM_BUILD=$(B) $(TORCH_PYTHON) netns-testbed/bench/run.py $(BENCH_ARGS)

# Linters

sources = $(shell find bpf docs loader maps netns-testbed tests user -name '$(1)')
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
	shellcheck .ci/run $(call sources,*.sh) user/packaging/completion.bash user/packaging/debian/*.prerm
	mandoc -T lint -W warning docs/man/*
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
