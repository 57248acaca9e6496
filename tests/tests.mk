# The tests, the demo and the benchmarks.

SUPPORT := $(call objects,tests/support/*.c) $(LOADER) $(BASE)
UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/unit/test_*.c))
XDP_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/xdp/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/netns/ranks/*.c))
BENCH_PROGRAMS := $(addprefix $(B)/bench/,xdp_speed mpi_peer mpi_churn call_log idle_job)
FUZZERS := $(patsubst %.c,$(B)/%,$(wildcard tests/fuzz/fuzz_*.c))
SCHEDULES := $(B)/tests/schedules/run

.PHONY: demo test test-kernels test-gpu test-compilers test-sanitizers test-schedules fuzz bench
.PHONY: sanitized rank-programs mpi-programs test-programs bench-programs fuzzers pure-tests

$(B)/tests/unit/%: $(B)/objects/tests/unit/%.o $(SUPPORT) $(PLAN) $(PROTO) $(TELEMETRY) \
		$(call objects,user/client/congestion.c user/client/codec.c user/client/cutter.c user/client/kept.c) $(STACK)
	$(call link,-lcmocka -lmpfr -lbpf -lm -ljansson -lClp)

$(B)/tests/xdp/%: $(B)/objects/tests/xdp/%.o $(SUPPORT) $(call objects,user/telemetry/sighting.c)
	$(call link,-lcmocka -lmpfr -lbpf -lm)

$(B)/tests/netns/ranks/%: $(B)/objects/tests/netns/ranks/%.o $(B)/libwiresum.so $(PROTO) $(BASE) \
		$(B)/objects/tests/support/reference.o
	$(call link,-L$(B) -lwiresum -Xlinker -rpath=$(abspath $(B)) -ljansson -lmpfr -lm)

# A job with no sockets and no threads, on a clock of its own.
WORLD := $(filter-out $(call objects,tests/schedules/main.c user/proto/udp*.c user/aggregate/station.c \
	$(patsubst %,user/client/%.c,calls crew hub join progress rendezvous)), \
	$(call objects,tests/schedules/*.c) $(CLIENT) $(PROTO))
IN_WORLD := -Xlinker --wrap=clock_gettime
$(SCHEDULES): $(B)/objects/tests/schedules/main.o $(WORLD) $(BASE)
	$(call link,$(IN_WORLD) -ljansson -ldl)

FUZZ_MAIN := $(B)/objects/tests/fuzz/replay.o
$(B)/tests/fuzz/fuzz_%: $(B)/objects/tests/fuzz/fuzz_%.o $(FUZZ_MAIN) $(BASE)
	$(call link,$(FUZZ_FLAGS) $(FUZZ_LIBS) -ljansson -lm)
$(B)/tests/fuzz/fuzz_events $(B)/tests/fuzz/fuzz_packets: $(WORLD)
$(B)/tests/fuzz/fuzz_events $(B)/tests/fuzz/fuzz_packets: FUZZ_LIBS := $(IN_WORLD) -ldl
$(B)/tests/fuzz/fuzz_orders: $(PROTO)
$(B)/tests/fuzz/fuzz_reports: $(call objects,user/telemetry/gauge.c user/telemetry/sighting.c)
$(B)/tests/fuzz/fuzz_texts: $(call objects,user/cli/profile.c user/sim/trace.c) $(PROTO)
$(B)/tests/fuzz/fuzz_topology: $(TOPOLOGY)
$(B)/tests/fuzz/fuzz_requests: $(filter-out %/server.o,$(call objects,user/controller/*.c)) \
	$(TELEMETRY) $(PLAN) $(TOPOLOGY) $(PROTO)
$(B)/tests/fuzz/fuzz_topology $(B)/tests/fuzz/fuzz_requests: FUZZ_LIBS := -lyaml -lClp -lsodium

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
	@$(MAKE) --no-print-directory B=$(B)/sanitized CFLAGS='$(SANITIZE)' rank-programs fuzzers

rank-programs: all $(TEST_PROGRAMS)
fuzzers: $(FUZZERS)
test-programs: rank-programs sanitized $(SCHEDULES) $(UNIT_TESTS) $(XDP_TESTS) $(B)/gradients.f32
bench-programs: rank-programs sanitized $(BENCH_PROGRAMS) $(B)/gradients.f32

PYTEST := WIRESUM_BUILD=$(B) /usr/bin/python3 -m pytest -n 2 --dist loadgroup

demo:
	@$(SETUP) build testbed torch
	@$(MAKE) $(JOBS) -s all
	@netns-testbed/demo/demo.sh $(B)

test:
	@$(SETUP) build testbed torch test mpi deb
	@$(MAKE) $(JOBS) -s test-programs mpi-programs
	set -e; for test in $(UNIT_TESTS) $(XDP_TESTS); do $$test $(B)/gradients.f32; done
	$(SCHEDULES) 5000
	tests/fuzz/run.sh $(B)/sanitized
	$(PYTEST) $(PYTEST_ARGS)

test-kernels:
	@$(SETUP) build testbed torch test kernels
	@$(MAKE) $(JOBS) -s test-programs
	tests/kernels/run.sh $(B) $(XDP_TESTS)

# The tests that need no namespaces, as this build's compiler and flags make them.
pure-tests: rank-programs $(UNIT_TESTS) $(XDP_TESTS) $(SCHEDULES) $(B)/gradients.f32
	set -e; for test in $(UNIT_TESTS) $(XDP_TESTS); do $$test $(B)/gradients.f32; done
	$(SCHEDULES) 1000

test-compilers:
	@$(SETUP) build testbed torch test kernels compilers
	set -e; for v in 14 19; do \
		$(MAKE) $(JOBS) -s B=$(B)/clang-$$v CC=clang-$$v CLANG=clang-$$v pure-tests; \
		tests/kernels/run.sh $(B)/clang-$$v $(XDP_TESTS:$(B)/%=$(B)/clang-$$v/%); done

test-sanitizers:
	@$(SETUP) build testbed torch test mpi
	@$(MAKE) $(JOBS) -s test-programs $(B)/bench/mpi_peer
	$(MAKE) $(JOBS) -s B=$(B)/sanitized CFLAGS='$(SANITIZE)' pure-tests
	$(MAKE) $(JOBS) -s B=$(B)/threads CFLAGS='-O2 -g -fsanitize=thread' pure-tests
	WIRESUM_SANITIZED=threads $(PYTEST) tests/netns $(PYTEST_ARGS)

test-schedules: $(SCHEDULES)
	printf '%s\n' 0 550000 | xargs -P 2 -n 1 $(SCHEDULES) 550000

# clang 14 takes the end of an empty array, NULL + 0, for an overflow.
FOR_FUZZING := $(SANITIZE) -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow
FUZZ_SECONDS := 120
fuzz:
	@$(SETUP) build fuzz
	@$(MAKE) $(JOBS) -s B=$(B)/fuzz CC=$(CLANG) CFLAGS='$(FOR_FUZZING)' \
		FUZZ_MAIN= FUZZ_FLAGS=-fsanitize=fuzzer fuzzers
	tests/fuzz/run.sh $(B)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-gpu: worker
	set -e; for backend in nccl gloo wiresum; do PYTHONPATH=$(B)/python python3 -m torch.distributed.run \
		--nproc-per-node 4 tests/torch/ranks/on_gpu.py $$backend; done

bench:
	@$(SETUP) build testbed torch test mpi bench
	@$(MAKE) $(JOBS) -s bench-programs
	WIRESUM_BUILD=$(B) $(TORCH_PYTHON) netns-testbed/bench/run.py $(BENCH_ARGS)
