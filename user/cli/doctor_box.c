#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/command.h"
#include "user/base/finding.h"
#include "user/cli/doctor.h"
#include "user/proto/control.h"
#include "user/proto/networks.h"

void ws_doctor_buffers(const char *where, uint32_t packets)
{
	if (packets >= WS_WINDOW)
		ws_finding(WS_FINE, "buffers", "%ssockets hold a full window", where);
	else
		ws_finding(
			WS_NOTE, "buffers",
			"%ssockets hold %u packets, enough for %.0f Mbit/s over a round trip of 1 ms; "
			"for more: sysctl -w net.core.rmem_max=2097152 net.core.wmem_max=2097152",
			where, packets, packets * 8e-3 * WS_MAX_PAYLOAD_BYTES);
}

static void check_sockets(const struct ws_settings *settings)
{
	struct ws_udp udp;

	if (ws_udp_open(&udp, settings->ports))
		ws_finding(WS_FAULT, "ports", "%s", ws_error());
	else
		ws_doctor_buffers("", udp.buffer_packets);
	ws_udp_close(&udp);
}

static void check_addresses(void)
{
	static struct ws_network networks[WS_MAX_NETWORKS];
	int count = ws_list_networks(networks, WS_MAX_NETWORKS);

	for (const struct ws_network *one = networks; one < networks + count; one++) {
		uint32_t words = ws_words_in_mtu(one->mtu, ws_ip_is_v4(&one->ip));

		ws_finding(one->mtu < 1500 ? WS_NOTE : WS_FINE, "address",
			   "%s on %s, with MTU %d, which holds chunks of %u bytes",
			   ws_ip_text(&one->ip).text, one->interface, one->mtu,
			   words * WS_WORD_BYTES);
	}
	if (count < 1)
		ws_finding(WS_NOTE, "address", "none that another host could reach");
}

static void check_controller(const struct ws_settings *settings)
{
	struct ws_endpoint controller;
	char token[WS_TOKEN_BYTES];
	json_t *reply = NULL;

	if (!settings->controller) {
		ws_finding(
			WS_NOTE, "controller",
			"WIRESUM_CONTROLLER names none, so a job's ranks would do the sums themselves");
		return;
	}

	int status = ws_resolve(settings->controller, WS_CONTROLLER_PORT, &controller);

	status = status ?: ws_read_token(settings->token_file, token);
	status = status ?:
			  ws_controller_ask(&controller, "check", json_pack("{ss}", "token", token),
					    &reply);
	if (status)
		ws_finding(WS_FAULT, "controller", "%s", ws_error());
	else
		ws_finding(WS_FINE, "controller", "%s takes the token",
			   ws_endpoint_text(&controller).text);
	json_decref(reply);
}

/* The agent has libbpf, and so can try what this program cannot. */
static void check_xdp(void)
{
	char path[PATH_MAX];
	char *argv[] = { path, "--check", NULL };
	struct utsname system;
	pid_t agent;

	uname(&system);
	if (!ws_beside_program("wiresum-agent", path) &&
	    !posix_spawn(&agent, path, NULL, NULL, argv, environ))
		waitpid(agent, NULL, 0);
	else
		ws_finding(
			WS_NOTE, "kernel",
			"%s will do for a worker; the agent, which can try XDP here, is not installed",
			system.release);
}

void ws_doctor_box(void)
{
	struct ws_settings settings = {};

	check_xdp();
	check_addresses();
	if (ws_settings_read(&settings)) {
		ws_finding(WS_FAULT, "settings", "%s", ws_error());
		return;
	}
	if (settings.is_disabled)
		ws_finding(WS_NOTE, "settings", "WIRESUM_DISABLE is 1");
	check_sockets(&settings);
	check_controller(&settings);
	puts("For the gain to expect, start `wiresum doctor` on a job's hosts with its launcher.");
}
