# make           builds everything into build/
# make worker    builds only what a job's hosts need, which takes no clang and no libbpf
# make install | install-worker | uninstall     with PREFIX, LIBDIR and DESTDIR
# make deb | wheel                              into build/packages/
# make demo      trains a model on 8 emulated hosts, under Gloo and under wiresum
# make test | bench | lint | format | clean     docs/development.md has the longer checks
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

PYTHON_SOURCES := $(wildcard user/torch/wiresum/*.py)
PYTHON_PACKAGE := $(PYTHON_SOURCES:user/torch/%=$(B)/python/%) \
	$(addprefix $(B)/python/wiresum/,$(SONAME) wiresum)

.PHONY: all worker shims skeletons lint mypy format clean FORCE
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

include tests/tests.mk

# Linters

sources = $(shell find bpf docs loader maps netns-testbed tests user -name '$(1)')
TIDY := $(addprefix tidy/,$(call sources,*.c))
LINTERS := .venv/lint/bin

tidy/%.bpf.c: $(SKELETONS)
	clang-tidy --quiet $*.bpf.c -- $(BPF_FLAGS) -fno-caret-diagnostics
tidy/%.c: $(SKELETONS)
	clang-tidy --quiet $*.c -- $(USER_FLAGS) $(MPI_FLAGS) -fno-caret-diagnostics
mypy:
	$(LINTERS)/mypy --python-executable $(TORCH_PYTHON)

lint:
	@$(SETUP) build torch test mpi lint
	@clang-format --dry-run -Werror $(call sources,*.[ch])
	@$(MAKE) $(JOBS) -s -k mypy $(TIDY)
	shellcheck .ci/run $(call sources,*.sh) user/packaging/completion.bash user/packaging/debian/*.prerm
	mandoc -T lint -W warning docs/man/*
	$(LINTERS)/ruff check .
	$(LINTERS)/ruff format --check .

format:
	@$(SETUP) lint
	@clang-format -i $(call sources,*.[ch])
	$(LINTERS)/ruff format .

clean:
	rm -rf $(B)

-include $(shell find $(B)/objects $(B)/skeletons -name '*.d' 2>/dev/null)
