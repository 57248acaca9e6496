#include "user/client/cutter.h"

#include <string.h>

#include "bpf/portable.h"

#define GRAIN_BYTES 256
#define FEWEST_COUNTED_CHUNKS 16

/* A whole number of blocks, so that leaving it out moves no value into another block. */
static size_t grain_of(struct ws_codec codec)
{
	size_t unit = codec.encoding == WS_IN_BLOCKS ? WS_BLOCK_VALUES * ws_type_bytes(codec.type) :
						       1;

	return GRAIN_BYTES / unit * unit;
}

static bool is_zero(const char *values, size_t bytes)
{
	static const char zeros[GRAIN_BYTES];

	return !*(const ws_loose_u64 *)values && !memcmp(values, zeros, bytes);
}

static bool has_bit(const struct ws_census *census, size_t grain)
{
	return census->bits[grain / 64] >> grain % 64 & 1;
}

/* The tensor's last grain is always sent, since a call ends with its last piece's result. */
static struct ws_piece cut_census(struct ws_cutter *cutter, const struct ws_tensor *tensor)
{
	struct ws_census *census = &cutter->censuses[cutter->censuses_cut++ % 2];
	size_t grain = grain_of(tensor->codec);
	size_t most = 64UL * ws_codec_words(tensor->codec, tensor->codec.chunk_bytes);
	size_t grains = MIN(howmany(tensor->bytes - cutter->counted, grain), most);

	*census = (struct ws_census){ .start = cutter->counted };
	census->end = cutter->counted = MIN(census->start + grains * grain, tensor->bytes);
	for (size_t i = 0, at = census->start; i < grains; i++, at += grain) {
		bool is_sent = at + grain >= tensor->bytes || !is_zero(tensor->input + at, grain);

		census->bits[i / 64] |= (__u64)is_sent << i % 64;
	}
	return (struct ws_piece){ census->start, 0, howmany(grains, 64), census };
}

void ws_census_merge(struct ws_census *census, const __u64 *bits, uint32_t words)
{
	for (uint32_t i = 0; i < words; i++)
		census->bits[i] |= bits[i];
	census->is_merged = true;
}

static void skip_zeros(struct ws_cutter *cutter, const struct ws_tensor *tensor,
		       const struct ws_census *census)
{
	size_t grain = grain_of(tensor->codec);
	size_t from = cutter->offset;

	for (size_t i = (from - census->start) / grain;
	     cutter->offset < census->end && !has_bit(census, i);)
		cutter->offset = census->start + ++i * grain;
	if (tensor->output != tensor->input)
		memset(tensor->output + from, 0, cutter->offset - from);
	cutter->zero_bytes += cutter->offset - from;
}

/* The piece starts in a grain that is sent. */
static size_t trim_zeros(const struct ws_census *census, size_t grain, size_t end)
{
	for (size_t i = (end - 1 - census->start) / grain; !has_bit(census, i); i--)
		end = census->start + i * grain;
	return end;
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

	size_t end = MIN(cutter->offset + tensor->codec.chunk_bytes, tensor->bytes);

	/* It may be the last piece, after which the next call takes the censuses' room. */
	if (census && end > census->end &&
	    !cutter->censuses[(cutter->censuses_passed + 1) % 2].is_merged)
		return false;
	if (census && end <= census->end)
		end = trim_zeros(census, grain_of(tensor->codec), end);
	*piece = (struct ws_piece){ cutter->offset, end - cutter->offset,
				    ws_codec_words(tensor->codec, end - cutter->offset), NULL };
	cutter->offset = end < tensor->bytes ? end : 0;
	return true;
}
