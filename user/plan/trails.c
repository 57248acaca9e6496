#include "user/plan/trails.h"

#include "user/base/base.h"

struct leg {
	int from; /* agents */
	int to;
	const struct ws_network *start;
	const struct ws_network *end;
	bool is_taken;
};

struct web {
	struct leg *legs; /* by the agent that they leave */
	int *first;	  /* by agent, and one more */
};

static bool find_next(const struct ws_agent *agents, int count, struct leg *leg)
{
	for (int step = 1; step < count; step++) {
		leg->to = (leg->from + step) % count;
		for (int i = 0; i < agents[leg->to].network_count; i++) {
			leg->end = &agents[leg->to].networks[i];
			if (leg->end->stamps && ws_network_has(leg->start, &leg->end->ip) &&
			    !ws_same_ip(&leg->start->ip, &leg->end->ip))
				return true;
		}
	}
	return false;
}

/* A router that sent a probe back the way it came would also tell its sender off by ICMP. */
static struct leg *way_on(const struct web *web, const struct leg *last)
{
	for (int i = web->first[last->to]; last->end->forwards && i < web->first[last->to + 1];
	     i++) {
		struct leg *leg = &web->legs[i];

		if (!leg->is_taken && !ws_network_has(last->end, &leg->start->ip) &&
		    ws_ip_is_v4(&leg->start->ip) == ws_ip_is_v4(&last->end->ip))
			return leg;
	}
	return NULL;
}

static void walk(const struct web *web, struct leg *leg, struct ws_trail *trail)
{
	struct ws_probe *probe = &trail->probe;

	trail->agent = leg->from;
	for (; leg && probe->length < WS_INT_MOST_HOPS; leg = way_on(web, leg)) {
		leg->is_taken = true;
		probe->arcs[probe->length++] = (struct ws_arc){ leg->start->ip, leg->end->ip,
								leg - web->legs };
	}
}

int ws_plan_trails(const struct ws_agent *agents, int count, struct ws_trail **trails)
{
	int networks = 0;
	int legs = 0;
	int made = 0;

	for (int i = 0; i < count; i++)
		networks += agents[i].network_count;

	struct web web = { ws_zeros(networks, sizeof(*web.legs)),
			   ws_zeros(count + 1, sizeof(*web.first)) };

	for (int from = 0; from < count; web.first[++from] = legs) {
		for (int i = 0; i < agents[from].network_count; i++) {
			struct leg leg = { .from = from, .start = &agents[from].networks[i] };

			if (leg.start->stamps && find_next(agents, count, &leg))
				web.legs[legs++] = leg;
		}
	}
	*trails = ws_zeros(legs, sizeof(**trails));
	for (int i = 0; i < legs; i++) {
		if (!web.legs[i].is_taken)
			walk(&web, &web.legs[i], &(*trails)[made++]);
	}
	free(web.legs);
	free(web.first);
	return made;
}
