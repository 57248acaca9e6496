#include "user/plan/relays.h"

#include "user/base/base.h"

struct sender {
	int node;
	int relay;
	double toll; /* from the one to the other */
};

/* What opening the relay would save, less the toll from there to the root. */
static double saving_of(struct ws_guide *guide, const struct sender *senders, int count, int relay,
			int root)
{
	double saving = -ws_guide_toll(guide, relay, root);

	for (int i = 0; i < count; i++)
		saving += MAX(senders[i].toll - ws_guide_toll(guide, senders[i].node, relay), 0);
	return saving;
}

static void open_relay(struct ws_guide *guide, struct sender *senders, int count, int relay)
{
	for (int i = 0; i < count; i++) {
		double toll = ws_guide_toll(guide, senders[i].node, relay);

		if (toll < senders[i].toll)
			senders[i] = (struct sender){ senders[i].node, relay, toll };
	}
}

void ws_choose_relays(struct ws_guide *guide, int root, const int *relays, int relay_count,
		      int *nodes)
{
	int members = guide->scene->demand->member_count;
	struct sender senders[WS_MAX_RANKS];
	int count = 0;

	for (int member = 0; member < members; member++) {
		int i = 0;

		while (i < count && senders[i].node != nodes[member])
			i++;
		if (i == count)
			senders[count++] = (struct sender){
				nodes[member], root, ws_guide_toll(guide, nodes[member], root)
			};
		nodes[member] = i;
	}
	for (int opened = 0; opened < count; opened++) {
		double most = 0;
		int best = -1;

		for (int i = 0; i < relay_count; i++) {
			double saving = saving_of(guide, senders, count, relays[i], root);

			best = saving > most ? relays[i] : best;
			most = MAX(saving, most);
		}
		if (best < 0)
			break;
		open_relay(guide, senders, count, best);
	}
	for (int member = 0; member < members; member++)
		nodes[member] = senders[nodes[member]].relay;
}
