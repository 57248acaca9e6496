/* Sockets whose packets are lost, repeated, delayed, damaged and forged. */
#include "bpf/seal.h"
#include "tests/schedules/world.h"

#define BATCH_PACKETS 128
#define TRANSIT_NS (20 * WS_US)

struct ws_udp_outbox {
	int count;
	struct queued {
		struct ws_path to;
		struct ws_header header;
		const void *payload;
		uint32_t words;
	} queued[BATCH_PACKETS];
	__u64 staged[BATCH_PACKETS][WS_MAX_WORDS];
};

void wires_open(struct ws_udp *udp, const struct node *node)
{
	static struct ws_udp_outbox outboxes[MOST_NODES];
	int number = (int)(node - world.nodes);

	outboxes[number].count = 0;
	*udp = (struct ws_udp){ number, 8 << roll(8), .outbox = &outboxes[number] };
}

void ws_udp_close(struct ws_udp *udp)
{
	(void)udp;
}

void ws_udp_expect_rate(struct ws_udp *udp, double packets_per_ns)
{
	(void)udp, (void)packets_per_ns;
}

void parcels_free(struct parcels *parcels)
{
	for (struct parcel *next = TAILQ_FIRST(parcels); next;) {
		struct parcel *parcel = next;

		next = TAILQ_NEXT(parcel, link);
		json_decref(parcel->event);
		free(parcel);
	}
}

static bool befalls(double chance)
{
	bool does = happens(chance);

	world.tally.faults += does;
	return does;
}

/* A late packet may be overtaken by one other, or by a whole plan. */
void wires_deliver(struct node *to, struct ws_endpoint from, const struct ws_packet *packet,
		   uint32_t words)
{
	struct parcel *parcel = ws_zeros(1, sizeof(*parcel));
	struct parcel *before = TAILQ_LAST(&to->packets, parcels);
	int64_t late_ns = befalls(world.faults.delay) ? WS_US << roll(20) : 0;

	parcel->due_ns = world.now_ns + TRANSIT_NS + late_ns;
	parcel->from = from;
	parcel->words = words;
	memcpy(&parcel->packet, packet, ws_packet_bytes(words));
	if (befalls(world.faults.damage))
		((uint8_t *)&parcel->packet)[roll(ws_packet_bytes(words))] ^= 1 + roll(255);
	while (before && before->due_ns > parcel->due_ns)
		before = TAILQ_PREV(before, parcels, link);
	if (before)
		TAILQ_INSERT_AFTER(&to->packets, before, parcel, link);
	else
		TAILQ_INSERT_HEAD(&to->packets, parcel, link);
}

/* Well sealed, but with another key, or a contribution from an address that is no member's. */
static void forge(struct node *to, struct ws_endpoint from, struct ws_packet packet, uint32_t words)
{
	packet.payload[0] ^= 0x10001;
	if (packet.header.kind != WS_CONTRIBUTION || roll(2))
		packet.header.key ^= 1ULL << roll(64);
	else if (to->is_xdp) /* where any port may be a lane */
		from.ip = ws_ipv4(0x0a0000ff);
	else
		from.port += 1000;
	ws_seal(&packet.header, packet.payload, words);
	wires_deliver(to, from, &packet, words);
}

static void transmit(struct ws_endpoint from, const struct queued *queued)
{
	struct ws_endpoint address = queued->to.remote;
	struct ws_packet packet;

	if (ws_ip_is_loopback(&address.ip)) {
		address.ip = from.ip;
		from.ip = queued->to.remote.ip;
	}
	from.port += 100 * queued->to.lane;
	world.tally.in_lanes += queued->to.lane > 0;
	if (queued->to.lane && befalls(world.faults.lane_loss))
		return;
	packet.header = queued->header;
	memcpy(packet.payload, queued->payload, (size_t)queued->words * WS_WORD_BYTES);
	world.tally.packets++;
	for (struct node *to = world.nodes; to < world.nodes + world.node_count; to++) {
		if (!ws_same_endpoint(&to->address, &address) || to->stopped_until_ns == WS_NEVER)
			continue;
		if (befalls(world.faults.forgery))
			forge(to, from, packet, queued->words);
		if (!befalls(world.faults.loss))
			wires_deliver(to, from, &packet, queued->words);
		if (befalls(world.faults.duplicate))
			wires_deliver(to, from, &packet, queued->words);
	}
}

/* Payloads are read only now, as the kernel would read them. */
void ws_udp_flush(struct ws_udp *udp)
{
	for (int i = 0; i < udp->outbox->count; i++)
		transmit(world.nodes[udp->fd].address, &udp->outbox->queued[i]);
	udp->outbox->count = 0;
}

void ws_udp_queue(struct ws_udp *udp, const struct ws_path *to, const struct ws_header *header,
		  const void *payload, uint32_t words)
{
	udp->outbox->queued[udp->outbox->count++] = (struct queued){ *to, *header, payload, words };
	if (udp->outbox->count == BATCH_PACKETS)
		ws_udp_flush(udp);
}

__u64 *ws_udp_stage(struct ws_udp *udp)
{
	return udp->outbox->staged[udp->outbox->count];
}

int ws_udp_receive(struct ws_udp *udp, ws_packet_handler *handle, void *context)
{
	struct parcels *waiting = &world.nodes[udp->fd].packets;
	struct parcels taken = TAILQ_HEAD_INITIALIZER(taken);
	struct parcel *parcel;
	int handled = 0;

	while ((parcel = TAILQ_FIRST(waiting)) && parcel->due_ns <= world.now_ns) {
		TAILQ_REMOVE(waiting, parcel, link);
		TAILQ_INSERT_TAIL(&taken, parcel, link);
		if (ws_intact_words(&parcel->packet, ws_packet_bytes(parcel->words))) {
			handle(context, &parcel->packet, parcel->words,
			       &(struct ws_path){ .remote = parcel->from });
			handled++;
		}
	}
	parcels_free(&taken);
	return handled;
}

/* Here a packet to oneself takes its chances like any other. */
int ws_udp_take_mail(struct ws_udp *udp, ws_packet_handler *handle, void *context)
{
	(void)udp, (void)handle, (void)context;
	return 0;
}
