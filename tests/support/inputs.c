#include "tests/support/inputs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/reference.h"

const char *const family_names[FAMILIES] = {
	"random bits",	 "close exponents", "cancellation", "ties",	      "subnormals",
	"near overflow", "specials",	    "zeros",	    "fast path edge",
};

/* The exponents that one chunk draws from. */
struct draw {
	struct layout layout;
	int special; /* the exponent of Inf */
	int low;
	int span;
};

static uint64_t compose(const struct draw *draw, uint64_t sign, int exponent, uint64_t fraction)
{
	struct layout layout = draw->layout;

	return (sign & 1) << (layout.bits - 1) |
	       (uint64_t)MIN(MAX(exponent, 0), draw->special) << layout.fraction_bits |
	       fraction % (1ULL << layout.fraction_bits);
}

static int finite_exponent(const struct draw *draw, int offset)
{
	return MIN(draw->low + offset, draw->special - 1);
}

static uint64_t ordinary(const struct draw *draw)
{
	int offset = (int)random_below(draw->span + 1);

	return compose(draw, random_bits(), finite_exponent(draw, offset), random_bits());
}

/* A value, exactly half of its last place, and now and then a speck that breaks the tie. */
static uint64_t tie_part(const struct draw *draw, uint32_t child)
{
	int top = finite_exponent(draw, draw->layout.fraction_bits + 1 + draw->span);
	int half = top - draw->layout.fraction_bits - 1;

	if (child == 0)
		return compose(draw, random_bits(), top, random_below(4) ? random_bits() : ~0ULL);
	if (child == 1)
		return compose(draw, random_bits(), half, 0);
	return child == 2 && random_below(2) ? compose(draw, random_bits(), draw->low, 0) : 0;
}

static uint64_t float_value(enum family family, const struct draw *draw, uint32_t child,
			    uint64_t previous)
{
	uint64_t sign = random_bits();

	switch (family) {
	case CANCELLATION:
		if (child % 2 && random_below(8))
			return previous ^ compose(draw, 1, 0, random_below(2));
		return ordinary(draw);
	case TIES:
		return tie_part(draw, child);
	case SUBNORMALS:
		return compose(draw, sign, (int)random_below(4) - 1,
			       random_bits() >> random_below(64));
	case NEAR_OVERFLOW:
		return compose(draw, sign, draw->special - 1 - (int)random_below(2),
			       random_below(2) ? ~0ULL : random_bits());
	case SPECIALS:
		if (random_below(4))
			return ordinary(draw);
		return compose(draw, sign, draw->special, random_below(4) ? 0 : random_bits());
	case ZEROS:
		if (draw->span % 2 && !random_below(200))
			return random_bits();
		return compose(draw, random_below(16) != 0, 0, 0);
	case FAST_PATH_EDGE: /* nearly every sum is as large as its exponents allow */
		return compose(draw, draw->low,
			       finite_exponent(draw, random_below(99) ? draw->span : 0), ~0ULL);
	default:
		return ordinary(draw);
	}
}

void fill_rows(enum family family, int type, rig_row *rows, uint32_t children)
{
	struct draw draw = { .layout = layout_of(type) };
	bool is_float = draw.layout.fraction_bits != 0;

	if (is_float) {
		draw.special = (1 << (draw.layout.bits - draw.layout.fraction_bits - 1)) - 1;
		draw.low = 1 + (int)random_below(draw.special - 1);
		draw.span = (int)random_below(family == CLOSE_EXPONENTS || random_below(2) ? 12 :
											     150);
		if (family == FAST_PATH_EDGE)
			draw.span = MAX(0, 55 - draw.layout.fraction_bits + (int)random_below(10));
	}
	for (uint32_t i = 0; i < sizeof(rig_row) * 8 / draw.layout.bits; i++) {
		uint64_t bits = 0;

		for (uint32_t child = 0; child < children; child++) {
			if (family == RANDOM_BITS)
				bits = random_bits();
			else if (is_float)
				bits = float_value(family, &draw, child, bits);
			else /* around zero and around the ends of the signed range */
				bits = ((uint64_t)random_below(2) << (draw.layout.bits - 1)) +
				       random_below(5) - 2;
			put_element(type, rows[child], i, bits);
		}
	}
}

gradient_chunk *map_gradients(const char *path, size_t *chunks)
{
	int fd = path ? open(path, O_RDONLY) : -1;

	if (fd < 0)
		fail_msg("pass the path of the recorded gradients, build/gradients.f32");

	size_t bytes = lseek(fd, 0, SEEK_END);
	void *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	close(fd);
	assert_ptr_not_equal(memory, MAP_FAILED);
	*chunks = bytes / sizeof(gradient_chunk);
	return memory;
}
