/* Contributions to one slot that arrive on two CPUs at once, with duplicates of each other's. */
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "tests/support/reference.h"

#define CHILDREN 4
#define INPUTS 16

static const struct ws_call call = { .type = WS_FLOAT32, .op = WS_SUM };
static rig_row inputs[INPUTS][CHILDREN];
static rig_row sums[INPUTS];
static uint32_t chunks = 30000;
static atomic_uint steps;

struct racer {
	struct rig rig;
	uint32_t side;
	bool sends_zeros; /* ahead of child 0's contributions, which are zeros too */
	cpu_set_t cpu;
	uint32_t wrong;
};

static void meet(uint32_t times)
{
	steps++;
	while (steps < 2 * times)
		sched_yield();
}

static void offer_zeros(struct racer *racer, struct ws_header header)
{
	struct ws_packet packet = { header, {} };
	struct rig_frame frame;

	packet.header.kind = WS_ZEROS;
	memcpy(packet.payload, &(struct ws_zeros){ .chunks = 1, .words = WS_MAX_WORDS },
	       sizeof(struct ws_zeros));
	ws_seal(&packet.header, packet.payload, WS_ZEROS_WORDS);
	rig_ingress(&racer->rig, &frame, rig_frame(&frame, &packet, WS_ZEROS_WORDS));
}

static void *race(void *context)
{
	struct racer *racer = context;

	racer->wrong = sched_setaffinity(0, sizeof(racer->cpu), &racer->cpu) != 0;
	for (uint32_t i = 0; i < chunks; i++) {
		struct rig_frame frames[CHILDREN];
		size_t bytes = 0;

		/* By turns the sides collide on each child's row, or finish the slot together. */
		for (uint32_t k = 0; k < CHILDREN; k++) {
			uint32_t child = (k + racer->side * (i % CHILDREN)) % CHILDREN;
			struct ws_packet packet = {
				rig_header(WS_CONTRIBUTION, child, RIG_FIRST_CHUNK + i, call), {}
			};

			memcpy(packet.payload, inputs[i % INPUTS][child], sizeof(rig_row));
			ws_seal(&packet.header, packet.payload, WS_MAX_WORDS);
			bytes = rig_frame(&frames[k], &packet, WS_MAX_WORDS);
		}
		meet(i + 1);
		for (struct rig_frame *frame = frames; frame < frames + CHILDREN; frame++) {
			if (racer->sends_zeros && !frame->packet.header.child)
				offer_zeros(racer, frame->packet.header);
			if (rig_ingress(&racer->rig, frame, bytes) != XDP_REDIRECT)
				continue;

			struct ws_packet result = frame->packet;

			racer->wrong += memcmp(result.payload, sums[i % INPUTS], sizeof(rig_row)) !=
					0;
		}
	}
	return NULL;
}

static void make_inputs(bool has_zeros)
{
	for (int i = 0; i < INPUTS; i++) {
		fill_rows(i % FAMILIES, WS_FLOAT32, inputs[i], CHILDREN);
		if (has_zeros)
			memset(inputs[i][0], 0, sizeof(rig_row));
		for (uint32_t k = 0; k < 2 * WS_MAX_WORDS; k++) {
			uint64_t values[CHILDREN];

			for (int child = 0; child < CHILDREN; child++)
				values[child] = get_element(WS_FLOAT32, inputs[i][child], k);
			put_element(WS_FLOAT32, sums[i], k,
				    reference_reduce(WS_FLOAT32, WS_SUM, values, CHILDREN));
		}
	}
}

static void run_race(bool has_zeros, uint64_t outcomes[WS_OUTCOMES])
{
	struct rig *rig = rig_open(true);
	struct racer racers[2];
	pthread_t threads[2];
	cpu_set_t allowed;

	steps = 0;
	make_inputs(has_zeros);
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	assert_in_range(CPU_COUNT(&allowed), 2, CPU_SETSIZE);
	for (int side = 0, cpu = 0; side < 2; side++, cpu++) {
		while (!CPU_ISSET(cpu, &allowed))
			cpu++;
		racers[side] = (struct racer){ .rig = *rig,
					       .side = side,
					       .sends_zeros = has_zeros && side };
		CPU_SET(cpu, &racers[side].cpu);
		assert_int_equal(pthread_create(&threads[side], NULL, race, &racers[side]), 0);
	}
	for (int side = 0; side < 2; side++)
		pthread_join(threads[side], NULL);
	assert_int_equal(racers[0].wrong + racers[1].wrong, 0);
	assert_ok(ws_loader_read_outcomes(&rig->loader, outcomes));
	assert_int_equal(outcomes[WS_REDUCED], chunks);
	/* Had one side run after the other, all its packets would have been repeats. */
	assert_true(outcomes[WS_DROP_DUPLICATE] > 0);
	rig_close(rig);
}

static void each_chunk_is_summed_once_and_right(void **state)
{
	uint64_t outcomes[WS_OUTCOMES];

	(void)state;
	run_race(false, outcomes);
	assert_int_equal(outcomes[WS_STORED], (CHILDREN - 1) * chunks);
}

static void so_it_is_beside_zeros_that_may_be_refused(void **state)
{
	uint64_t outcomes[WS_OUTCOMES];

	(void)state;
	run_race(true, outcomes);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_chunk_is_summed_once_and_right),
		cmocka_unit_test(so_it_is_beside_zeros_that_may_be_refused),
	};

	if (argc > 2 && !strcmp(argv[2], "--emulated"))
		chunks /= 20;
	return cmocka_run_group_tests_name("races", tests, NULL, NULL);
}
