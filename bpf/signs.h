/* Finds the elements in which every row is negative, and gives their sums that sign. */
#pragma once

#include "bpf/work.h"

/* work->lanes must describe the type. */
WS_BLOCK ws_signs_start(struct ws_work *work)
{
	if (!work)
		return 0;
	WS_EACH_WORD(i, work->words)
		work->signs[i] = work->lanes.high;
	return 0;
}

WS_BLOCK ws_signs_add(struct ws_work *work, const struct ws_packet *row)
{
	if (!work || !row)
		return 0;
	WS_EACH_WORD(i, work->words)
		work->signs[i] &= row->payload[i];
	return 0;
}

/* Such a sum has the sign already unless it is zero, or a NaN, which must stay canonical. */
WS_BLOCK ws_signs_apply(struct ws_work *work)
{
	if (!work)
		return 0;
	WS_EACH_WORD(i, work->words) {
		__u64 sums = work->packet.payload[i];
		__u64 nans = (sums & ~work->lanes.high) + work->lanes.nan_carry;

		work->packet.payload[i] = sums | (work->signs[i] & ~nans);
	}
	return 0;
}
