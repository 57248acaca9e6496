/* Seeded random numbers, quick enough to draw one for every choice that a planner weighs. */
#pragma once

#include <stdint.h>

struct ws_dice {
	uint64_t state; /* any seed will do */
};

/* SplitMix64. */
static inline uint64_t ws_roll(struct ws_dice *dice)
{
	uint64_t bits = dice->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* Never 0 or 1. */
static inline double ws_roll_fraction(struct ws_dice *dice)
{
	return ((double)(ws_roll(dice) >> 12) + 0.5) * 0x1p-52;
}

/* Nearly normal, as a sum of four uniform numbers: it is never beyond 3.5. */
static inline double ws_roll_bell(struct ws_dice *dice)
{
	uint64_t bits = ws_roll(dice);
	uint64_t pairs = (bits & 0x0000ffff0000ffff) + (bits >> 16 & 0x0000ffff0000ffff);

	return ((int)(uint32_t)(pairs + (pairs >> 32)) - 2 * 0xffff) * (1.7320508 / 0x10000);
}
