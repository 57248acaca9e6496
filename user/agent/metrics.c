#include "user/agent/metrics.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <string.h>
#include <unistd.h>

#include "user/base/error.h"

#define PATIENCE_SECONDS 10
#define MOST_REQUEST_BYTES 8192

/* A number from each row of a table. */
struct metric {
	const char *table;
	const char *field;
	double scale;
	const char *name;
	const char *help;
	const char *labels[2];
};

static const struct metric all_metrics[] = {
	{ "served",
	  "value",
	  1,
	  "packets_served_total",
	  "Packets that the aggregator took.",
	  { "outcome" } },
	{ "dropped",
	  "value",
	  1,
	  "packets_dropped_total",
	  "Packets that it dropped.",
	  { "reason" } },
	{ "box", "slots", 1, "slots", "Slots in the pool.", {} },
	{ "box", "slots_busy", 1, "slots_busy", "Slots in XDP that hold part of a sum.", {} },
	{ "ports",
	  "in_bps",
	  0.125,
	  "port_receive_bytes_per_second",
	  "What arrives on an XDP port.",
	  { "port" } },
	{ "ports",
	  "out_bps",
	  0.125,
	  "port_transmit_bytes_per_second",
	  "What leaves by it.",
	  { "port" } },
	{ "inbound",
	  "queue_ns",
	  1e-9,
	  "link_queue_seconds",
	  "Queueing delay on a link to this box.",
	  { "port", "from" } },
	{ "inbound",
	  "loss",
	  1,
	  "link_loss_ratio",
	  "Share of the recent probes that it lost.",
	  { "port", "from" } },
	{ "jobs", "ranks", 1, "job_ranks", "Ranks in a job.", { "name", "number" } },
	{ "jobs", "plan", 1, "job_plan", "The number of its plan.", { "name", "number" } },
	{ "jobs",
	  "slots",
	  1,
	  "job_slots",
	  "The window that its lease allows.",
	  { "name", "number" } },
	{ "jobs",
	  "need",
	  1,
	  "job_slots_needed",
	  "The window that would fill its path.",
	  { "name", "number" } },
	{ "jobs",
	  "pool",
	  1,
	  "job_pool",
	  "The number of the job whose pool it is in.",
	  { "name", "number" } },
	{ "jobs",
	  "leases",
	  1,
	  "job_leases_total",
	  "Leases that it has taken up.",
	  { "name", "number" } },
	{ "jobs",
	  "period_ns",
	  1e-9,
	  "job_period_seconds",
	  "From one phase of sending to the next.",
	  { "name", "number" } },
	{ "jobs",
	  "duty",
	  1,
	  "job_duty_ratio",
	  "Share of that time for which it would send at full speed.",
	  { "name", "number" } },
	{ "jobs",
	  "straggler",
	  1,
	  "job_straggler_rank",
	  "The rank that its others have awaited longest.",
	  { "name", "number" } },
	{ "jobs",
	  "awaited_ns",
	  1e-9,
	  "job_straggler_awaited_seconds",
	  "For how long.",
	  { "name", "number" } },
};

/* Turns an object's entries into rows, each with its key under `label`. */
static void make_table(json_t *tables, const char *name, const char *label)
{
	json_t *rows = json_array();
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(tables, name), key, value) {
		json_t *row = json_is_object(value) ? json_copy(value) :
						      json_pack("{sO}", "value", value);

		json_object_set_new(row, label, json_string(key));
		json_array_append_new(rows, row);
	}
	json_object_set_new(tables, name, rows);
}

static json_t *gather(const struct ws_metrics *metrics)
{
	json_t *tables = ws_observer_describe(metrics->observer);

	make_table(tables, "served", "outcome");
	make_table(tables, "dropped", "reason");
	make_table(tables, "ports", "port");
	json_object_set_new(tables, "box",
			    json_pack("[{si sO}]", "slots", metrics->observer->engine->pool.slots,
				      "slots_busy", json_object_get(tables, "slots_busy")));
	if (metrics->controller)
		json_object_set_new(tables, "jobs", ws_report_jobs(metrics->controller));
	return tables;
}

static void write_label(struct evbuffer *page, const json_t *value)
{
	if (json_is_integer(value))
		evbuffer_add_printf(page, "%lld", json_integer_value(value));
	for (const char *c = json_string_value(value) ?: ""; *c; c++) {
		if (strchr("\\\"\n", *c))
			evbuffer_add_printf(page, "\\%c", *c == '\n' ? 'n' : *c);
		else
			evbuffer_add(page, c, 1);
	}
}

static void write_metric(struct evbuffer *page, const struct metric *metric, const json_t *rows)
{
	const json_t *row;
	size_t i;

	evbuffer_add_printf(page, "# HELP wiresum_%s %s\n# TYPE wiresum_%s %s\n", metric->name,
			    metric->help, metric->name,
			    strstr(metric->name, "_total") ? "counter" : "gauge");
	json_array_foreach(rows, i, row) {
		const json_t *value = json_object_get(row, metric->field);

		if (!json_is_number(value))
			continue;
		evbuffer_add_printf(page, "wiresum_%s", metric->name);
		for (size_t k = 0; k < WS_COUNT_OF(metric->labels) && metric->labels[k]; k++) {
			evbuffer_add_printf(page, "%s%s=\"", k ? "\"," : "{", metric->labels[k]);
			write_label(page, json_object_get(row, metric->labels[k]));
		}
		evbuffer_add_printf(page, "%s %.15g\n", metric->labels[0] ? "\"}" : "",
				    json_number_value(value) * metric->scale);
	}
}

static void on_scrape(struct evhttp_request *request, void *context)
{
	json_t *tables = gather(context);

	for (const struct metric *metric = all_metrics;
	     metric < all_metrics + WS_COUNT_OF(all_metrics); metric++)
		write_metric(evhttp_request_get_output_buffer(request), metric,
			     json_object_get(tables, metric->table));
	json_decref(tables);
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

int ws_metrics_open(struct ws_metrics *metrics, struct event_base *loop,
		    const struct ws_endpoint *address)
{
	int fd = ws_tcp_listen(address);

	if (fd < 0)
		return ws_fail(-fd, "no metrics: %s", ws_error());
	metrics->server = evhttp_new(loop);
	if (!metrics->server || evhttp_accept_socket(metrics->server, fd)) {
		close(fd);
		return ws_fail(ENOMEM, "no metrics: out of memory");
	}
	evhttp_set_allowed_methods(metrics->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(metrics->server, MOST_REQUEST_BYTES);
	evhttp_set_max_body_size(metrics->server, 0);
	evhttp_set_timeout(metrics->server, PATIENCE_SECONDS);
	evhttp_set_cb(metrics->server, "/metrics", on_scrape, metrics);
	return 0;
}

void ws_metrics_close(struct ws_metrics *metrics)
{
	if (metrics->server)
		evhttp_free(metrics->server);
}
