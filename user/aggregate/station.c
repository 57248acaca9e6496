#include "user/aggregate/station.h"

#include <string.h>
#include <sys/queue.h>

#include "bpf/seal.h"
#include "bpf/stage.h"

#define SUMS_PER_BURST 44

/* Sums wait here, so that each neighbour's leave in one datagram. Their rows keep the payloads. */
struct burst {
	uint32_t count;
	struct {
		struct ws_header header;
		const __u64 *payload;
		uint32_t words;
	} sums[SUMS_PER_BURST];
};

struct post {
	LIST_ENTRY(post) link;
	struct ws_stage_key key;
	struct ws_stage stage;
	struct ws_pool pool;
	struct ws_stage_counters counters;
	struct burst up;
	struct burst down;
};

struct ws_station {
	struct ws_udp *udp;
	LIST_HEAD(, post) posts;
	struct post *latest; /* packets come in runs */
	bool has_sums;
	uint64_t outcomes[WS_OUTCOMES];
	struct ws_work work;
};

struct ws_station *ws_station_new(struct ws_udp *udp)
{
	struct ws_station *station = ws_zeros(1, sizeof(*station));

	station->udp = udp;
	return station;
}

static void free_post(struct post *post)
{
	ws_pool_free(&post->pool);
	free(post);
}

void ws_station_free(struct ws_station *station)
{
	for (struct post *next = station ? LIST_FIRST(&station->posts) : NULL; next;) {
		struct post *post = next;

		next = LIST_NEXT(post, link);
		free_post(post);
	}
	free(station);
}

static struct ws_link *link_of(const struct post *post, uint32_t number)
{
	return ws_link_at(&post->pool, 0, number);
}

struct ws_link *ws_station_add(struct ws_station *station, const struct ws_stage_key *key,
			       const struct ws_stage *stage, const struct ws_endpoint *parent)
{
	struct post *post = ws_zeros(1, sizeof(*post));

	post->key = *key;
	post->stage = *stage;
	post->stage.index = post->stage.first_slot = post->stage.first_row = 0;
	if (!ws_pool_allocate(&post->pool, &post->stage)) {
		free_post(post);
		return NULL;
	}
	ws_pool_prepare(&post->pool, &post->stage, WS_FIRST_CHUNK);
	LIST_INSERT_HEAD(&station->posts, post, link);
	link_of(post, WS_PARENT)->path.remote = *parent;
	return link_of(post, WS_PARENT);
}

static struct post *find(struct ws_station *station, const struct ws_stage_key *key)
{
	if (station->latest && !memcmp(&station->latest->key, key, sizeof(*key)))
		return station->latest;
	LIST_FOREACH(station->latest, &station->posts, link) {
		if (!memcmp(&station->latest->key, key, sizeof(*key)))
			break;
	}
	return station->latest;
}

void ws_station_remove(struct ws_station *station, const struct ws_stage_key *key)
{
	struct post *post = find(station, key);

	if (!post)
		return;
	station->latest = NULL;
	LIST_REMOVE(post, link);
	free_post(post);
}

static void queue_burst(struct ws_udp *udp, const struct burst *burst, const struct ws_link *to)
{
	for (uint32_t i = 0; i < burst->count; i++)
		ws_udp_queue(udp, &to->path, &burst->sums[i].header, burst->sums[i].payload,
			     burst->sums[i].words);
}

void ws_station_flush(struct ws_station *station)
{
	struct post *post;

	if (station->has_sums) {
		LIST_FOREACH(post, &station->posts, link) {
			uint32_t children = post->down.count ? post->stage.children : 0;

			queue_burst(station->udp, &post->up, link_of(post, WS_PARENT));
			/* Each tree starts elsewhere, or all would converge on the same child. */
			for (uint32_t i = 1; i <= children; i++)
				queue_burst(station->udp, &post->down,
					    link_of(post, (post->key.tree + i) % children));
			post->up.count = post->down.count = 0;
		}
	}
	station->has_sums = false;
	ws_udp_flush(station->udp);
}

static void add_to_burst(struct ws_station *station, struct post *post, struct burst *burst)
{
	const struct ws_work *work = &station->work;

	burst->sums[burst->count].header = work->packet.header;
	burst->sums[burst->count].words = work->words;
	burst->sums[burst->count].payload =
		ws_child_row(work, post->stage.children)->packet.payload;
	station->has_sums = true;
	if (++burst->count == SUMS_PER_BURST)
		ws_station_flush(station);
}

static void answer(struct ws_station *station, struct post *post, enum ws_outcome outcome,
		   const struct ws_path *from)
{
	struct ws_work *work = &station->work;
	struct ws_path path = link_of(post, work->answer_link)->path;

	work->packet.header.checksum = ws_work_checksum(work);
	if (ws_answers_all(outcome) || outcome == WS_FORWARDED) {
		add_to_burst(station, post, outcome == WS_FORWARDED ? &post->up : &post->down);
		return;
	}
	if (station->has_sums) /* a query or a status must not overtake the sum that it is about */
		ws_station_flush(station);
	path.frame_packets = outcome == WS_WELCOMED ? from->frame_packets : 1;
	ws_udp_queue(station->udp, &path, &work->packet.header,
		     memcpy(ws_udp_stage(station->udp), work->packet.payload,
			    (size_t)work->words * WS_WORD_BYTES),
		     work->words);
}

static void prefetch_next_row(const struct post *post, const struct ws_header *header)
{
	uint32_t index = ws_row_index(&post->stage, ws_slot_number(&post->stage, header->chunk + 1),
				      MIN(header->child, post->stage.children));

	ws_prefetch(ws_row_at(&post->pool, index), sizeof(struct ws_row));
}

static enum ws_outcome offer(struct ws_station *station, struct post *post,
			     const struct ws_packet *packet, uint32_t words,
			     const struct ws_path *from)
{
	struct ws_work *work = &station->work;
	struct ws_path path = *from;

	/* A parent may answer from another address of its own. */
	if (ws_goes_down(packet->header.kind))
		path.remote = link_of(post, WS_PARENT)->path.remote;
	if (packet->header.kind == WS_CONTRIBUTION && !packet->header.call.last)
		prefetch_next_row(post, &packet->header);
	memcpy(&work->packet, packet, ws_packet_bytes(words));
	work->words = words;
	work->pool = post->pool;

	enum ws_outcome outcome = ws_stage_step(&post->stage, work, &path);

	if (ws_is_greeting(packet->header.kind) && ws_links_can_open(&post->pool, &post->stage))
		ws_links_open(&post->pool, &post->stage);
	if (ws_made_sum(outcome))
		ws_count_sum(&post->counters, work);
	if (ws_answers_all(outcome) || ws_answers_one(outcome))
		answer(station, post, outcome, from);
	return outcome;
}

/* Here a result needs no frame to leave in, so a run is just its contributions. */
static enum ws_outcome offer_zeros(struct ws_station *station, struct post *post,
				   const struct ws_packet *packet, uint32_t words,
				   const struct ws_path *from)
{
	const struct ws_zeros *zeros = (const struct ws_zeros *)packet->payload;
	enum ws_outcome outcome = WS_DROP_UNSUPPORTED;
	struct ws_packet one = {};

	for (uint32_t place = 0; ws_zeros_are_sound(zeros, words) && place < zeros->chunks;
	     place++) {
		ws_zeros_header(&one.header, &packet->header, zeros, place);
		outcome = offer(station, post, &one, zeros->words, from);
	}
	return outcome;
}

void ws_station_take(void *station, const struct ws_packet *packet, uint32_t words,
		     const struct ws_path *from)
{
	struct ws_stage_key key = ws_stage_key_of(&packet->header);
	struct ws_station *self = station;
	struct post *post = find(self, &key);

	if (!post)
		self->outcomes[WS_DROP_UNKNOWN_KEY]++;
	else if (packet->header.kind == WS_ZEROS)
		self->outcomes[offer_zeros(self, post, packet, words, from)]++;
	else
		self->outcomes[offer(self, post, packet, words, from)]++;
}

const uint64_t *ws_station_outcomes(const struct ws_station *station)
{
	return station->outcomes;
}

struct ws_stage_counters ws_station_counters(struct ws_station *station,
					     const struct ws_stage_key *key)
{
	const struct post *post = find(station, key);

	return post ? post->counters : (struct ws_stage_counters){};
}
