#include "user/client/cutter.h"

#include <string.h>

#include "user/base/base.h"

#define GRAIN_BYTES 256
#define FEWEST_SURVEYED_CHUNKS 16

typedef uint64_t __attribute__((aligned(1))) loose_word;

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

	return !*(const loose_word *)values && !memcmp(values, zeros, bytes);
}

static bool has_bit(const struct ws_survey *survey, size_t grain)
{
	return survey->bits[grain / 64] >> grain % 64 & 1;
}

/* The tensor's last grain is always sent, since a call ends with its last piece's result. */
static struct ws_piece cut_survey(struct ws_cutter *cutter, const struct ws_tensor *tensor)
{
	struct ws_survey *survey = &cutter->surveys[cutter->surveys_cut++ % 2];
	size_t grain = grain_of(tensor->codec);
	size_t most = 64UL * ws_codec_words(tensor->codec, tensor->codec.chunk_bytes);
	size_t grains = MIN(howmany(tensor->bytes - cutter->surveyed, grain), most);

	*survey = (struct ws_survey){ .start = cutter->surveyed };
	survey->end = cutter->surveyed = MIN(survey->start + grains * grain, tensor->bytes);
	for (size_t i = 0, at = survey->start; i < grains; i++, at += grain) {
		bool is_sent = at + grain >= tensor->bytes || !is_zero(tensor->input + at, grain);

		survey->bits[i / 64] |= (__u64)is_sent << i % 64;
	}
	return (struct ws_piece){ survey->start, 0, howmany(grains, 64), survey };
}

void ws_survey_merge(struct ws_survey *survey, const __u64 *bits, uint32_t words)
{
	for (uint32_t i = 0; i < words; i++)
		survey->bits[i] |= bits[i];
	survey->is_merged = true;
}

static void skip_zeros(struct ws_cutter *cutter, const struct ws_tensor *tensor,
		       const struct ws_survey *survey)
{
	size_t grain = grain_of(tensor->codec);
	size_t from = cutter->offset;

	for (size_t i = (from - survey->start) / grain;
	     cutter->offset < survey->end && !has_bit(survey, i);)
		cutter->offset = survey->start + ++i * grain;
	if (tensor->output != tensor->input)
		memset(tensor->output + from, 0, cutter->offset - from);
	cutter->zero_bytes += cutter->offset - from;
}

/* The piece starts in a grain that is sent. */
static size_t trim_zeros(const struct ws_survey *survey, size_t grain, size_t end)
{
	for (size_t i = (end - 1 - survey->start) / grain; !has_bit(survey, i); i--)
		end = survey->start + i * grain;
	return end;
}

/* A call's first piece is never a survey: it is the one that shows whether the calls differ. */
static void start_call(struct ws_cutter *cutter, const struct ws_tensor *tensor)
{
	size_t chunk = tensor->codec.chunk_bytes;

	cutter->surveys_cut = cutter->surveys_passed = 0;
	cutter->surveyed = tensor->bytes / chunk >= WS_UNSURVEYED_CHUNKS + FEWEST_SURVEYED_CHUNKS ?
				   WS_UNSURVEYED_CHUNKS * chunk :
				   tensor->bytes;
}

bool ws_cut(struct ws_cutter *cutter, const struct ws_tensor *tensor, struct ws_piece *piece)
{
	const struct ws_survey *survey = NULL;

	if (!cutter->offset)
		start_call(cutter, tensor);
	while (cutter->offset && !survey) {
		const struct ws_survey *next = &cutter->surveys[cutter->surveys_passed % 2];

		if (cutter->surveyed < tensor->bytes &&
		    cutter->surveys_cut < cutter->surveys_passed + 2) {
			*piece = cut_survey(cutter, tensor);
			return true;
		}
		if (!cutter->surveys_cut || cutter->offset < next->start)
			break;
		if (!next->is_merged)
			return false;
		skip_zeros(cutter, tensor, next);
		if (cutter->offset < next->end)
			survey = next;
		else
			cutter->surveys_passed++;
	}

	size_t end = MIN(cutter->offset + tensor->codec.chunk_bytes, tensor->bytes);

	/* It may be the last piece, after which the next call takes the surveys' room. */
	if (survey && end > survey->end &&
	    !cutter->surveys[(cutter->surveys_passed + 1) % 2].is_merged)
		return false;
	if (survey && end <= survey->end)
		end = trim_zeros(survey, grain_of(tensor->codec), end);
	*piece = (struct ws_piece){ cutter->offset, end - cutter->offset,
				    ws_codec_words(tensor->codec, end - cutter->offset), NULL };
	cutter->offset = end < tensor->bytes ? end : 0;
	return true;
}
