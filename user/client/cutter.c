#include "user/client/cutter.h"

#include <string.h>

#include "bpf/portable.h"

#define GRAIN_BYTES 256
#define FEWEST_COUNTED_CHUNKS 16
#define SAMPLED_GRAINS 4 /* fewer than a chunk has */
#define WATCHED_GRAINS 1024

/* A whole number of blocks, so that leaving it out moves no value into another block. */
static size_t grain_of(struct ws_codec codec)
{
	size_t unit = codec.encoding == WS_IN_BLOCKS ? WS_BLOCK_VALUES * ws_type_bytes(codec.type) :
						       1;

	return GRAIN_BYTES / unit * unit;
}

static bool is_zero(const char *values, size_t bytes)
{
	return (bytes < sizeof(__u64) ? !*values : !*(const ws_loose_u64 *)values) &&
	       !memcmp(values, values + 1, bytes - 1);
}

static bool has_bit(const struct ws_census *census, size_t grain)
{
	return census->bits[grain / 64] >> grain % 64 & 1;
}

/*
 * A look at a grain is a cache miss, so far from any zeros only one in a few is looked at. The
 * tensor's last grain is always sent, since a call ends with its last piece's result.
 */
static void mark_grains(struct ws_census *census, const struct ws_tensor *tensor, size_t grains)
{
	size_t grain = grain_of(tensor->codec);
	size_t whole = MIN(grains, (tensor->bytes - 1 - census->start) / grain);
	size_t watched = WATCHED_GRAINS; /* all are looked at up to here */

	for (size_t i = 0; i < grains; i += 64)
		census->bits[i / 64] = ~0ULL >> (64 - MIN(grains - i, 64));
	for (size_t i = 0; i < whole;) {
		if (!is_zero(tensor->input + census->start + i * grain, grain)) {
			i += i + 1 < watched ? 1 : SAMPLED_GRAINS;
			continue;
		}

		bool has_skipped = i >= watched;

		census->bits[i / 64] &= ~(1ULL << i % 64);
		watched = i + WATCHED_GRAINS;
		i = has_skipped ? i + 1 - SAMPLED_GRAINS : i + 1;
	}
}

static struct ws_piece cut_census(struct ws_cutter *cutter, const struct ws_tensor *tensor)
{
	struct ws_census *census = &cutter->censuses[cutter->censuses_cut++ % 2];
	size_t grain = grain_of(tensor->codec);
	size_t most = 64UL * ws_codec_words(tensor->codec, tensor->codec.chunk_bytes) - 1;
	size_t grains = MIN(howmany(tensor->bytes - cutter->counted, grain), most);

	*census = (struct ws_census){ .start = cutter->counted };
	census->end = cutter->counted = MIN(census->start + grains * grain, tensor->bytes);
	mark_grains(census, tensor, grains);
	census->bits[grains / 64] |= (__u64)cutter->is_narrow << grains % 64;
	return (struct ws_piece){ census->start, census->start, grains / 64 + 1, .census = census };
}

static void skip_zeros(struct ws_cutter *cutter, const struct ws_tensor *tensor,
		       const struct ws_census *census)
{
	size_t grain = grain_of(tensor->codec);
	size_t from = cutter->offset;

	for (size_t i = (from - census->start) / grain;
	     cutter->offset < census->end && !has_bit(census, i);)
		cutter->offset = census->start + ++i * grain;
	if (cutter->offset > from && tensor->output != tensor->input)
		memset(tensor->output + from, 0, cutter->offset - from);
	cutter->zero_bytes += cutter->offset - from;
}

static void add_run(struct ws_cutter *cutter, const struct ws_tensor *tensor,
		    struct ws_piece *piece, size_t bytes)
{
	piece->runs[piece->run_count] = (struct ws_run){ cutter->offset - piece->offset, bytes };
	piece->run_count += bytes > 0;
	piece->words += ws_codec_words(tensor->codec, bytes);
	piece->end = cutter->offset += bytes;
}

/* Fills the packet: short ones would cost as much time on the cores, and break up the datagrams. */
static void gather_runs(struct ws_cutter *cutter, const struct ws_tensor *tensor,
			const struct ws_census *census, struct ws_piece *piece)
{
	size_t grain = grain_of(tensor->codec);
	size_t room = tensor->codec.chunk_bytes;

	piece->is_counted = true;
	piece->has_room = !has_bit(census, howmany(census->end - census->start, grain));
	while (room && cutter->offset < census->end && piece->run_count < WS_MOST_RUNS) {
		size_t limit = MIN(cutter->offset + room, census->end);
		size_t i = (cutter->offset - census->start) / grain;

		while (census->start + i * grain < limit && has_bit(census, i))
			i++;

		size_t bytes = MIN(census->start + i * grain, limit) - cutter->offset;

		add_run(cutter, tensor, piece, bytes);
		room -= bytes;
		skip_zeros(cutter, tensor, census);
	}
}

/* A call's first piece is never a census: it is the one that shows whether the calls differ. */
static void start_call(struct ws_cutter *cutter, const struct ws_tensor *tensor)
{
	size_t chunk = tensor->codec.chunk_bytes;

	cutter->censuses_cut = cutter->censuses_passed = 0;
	cutter->counted = tensor->bytes / chunk >= WS_UNCOUNTED_CHUNKS + FEWEST_COUNTED_CHUNKS ?
				  WS_UNCOUNTED_CHUNKS * chunk :
				  tensor->bytes;
}

bool ws_cut(struct ws_cutter *cutter, const struct ws_tensor *tensor, struct ws_piece *piece)
{
	const struct ws_census *census = NULL;

	if (!cutter->offset)
		start_call(cutter, tensor);
	while (cutter->offset && !census) {
		const struct ws_census *next = &cutter->censuses[cutter->censuses_passed % 2];

		if (cutter->counted < tensor->bytes &&
		    cutter->censuses_cut < cutter->censuses_passed + 2) {
			*piece = cut_census(cutter, tensor);
			return true;
		}
		if (!cutter->censuses_cut || cutter->offset < next->start)
			break;
		if (!next->is_merged)
			return false;
		skip_zeros(cutter, tensor, next);
		if (cutter->offset < next->end)
			census = next;
		else
			cutter->censuses_passed++;
	}

	*piece = (struct ws_piece){ .offset = cutter->offset };
	if (census)
		gather_runs(cutter, tensor, census, piece);
	else
		add_run(cutter, tensor, piece,
			MIN(tensor->codec.chunk_bytes, tensor->bytes - cutter->offset));
	if (ws_piece_is_last(piece, tensor))
		cutter->offset = 0;
	return true;
}

bool ws_piece_is_zero(const struct ws_piece *piece, const struct ws_tensor *tensor)
{
	for (const struct ws_run *run = piece->runs; run < piece->runs + piece->run_count; run++) {
		if (!is_zero(tensor->input + piece->offset + run->start, run->bytes))
			return false;
	}
	return piece->run_count;
}

static void prefetch_next(const struct ws_piece *piece, const struct ws_tensor *tensor,
			  const char *values)
{
	ws_prefetch(values + piece->end,
		    MIN(tensor->codec.chunk_bytes, tensor->bytes - piece->end));
}

const void *ws_piece_load(const struct ws_piece *piece, const struct ws_tensor *tensor, __u64 *room)
{
	__u64 *to = room;

	if (piece->census)
		return piece->census->bits;
	prefetch_next(piece, tensor, tensor->input);
	if (tensor->codec.encoding == WS_PLAIN &&
	    piece->runs[0].bytes == piece->words * WS_WORD_BYTES)
		return tensor->input + piece->offset;
	*room = 0;
	for (const struct ws_run *run = piece->runs; run < piece->runs + piece->run_count; run++) {
		ws_codec_encode(tensor->codec, tensor->input + piece->offset + run->start,
				run->bytes, to);
		to += ws_codec_words(tensor->codec, run->bytes);
	}
	return room;
}

void ws_piece_store(const struct ws_piece *piece, const struct ws_tensor *tensor,
		    const __u64 *result)
{
	if (piece->census) {
		memcpy(piece->census->bits, result, (size_t)piece->words * WS_WORD_BYTES);
		piece->census->is_merged = true;
		return;
	}
	prefetch_next(piece, tensor, tensor->output);
	for (const struct ws_run *run = piece->runs; run < piece->runs + piece->run_count; run++) {
		ws_codec_decode(tensor->codec, result, tensor->output + piece->offset + run->start,
				run->bytes);
		result += ws_codec_words(tensor->codec, run->bytes);
	}
}
