/* `keymoat probe`: tests a sandbox for ways out from inside, or runs the canary outside it. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "daemon/cli/commands/run/probe_limits.h"
#include "daemon/sandbox/probe/canary.h"
#include "daemon/sandbox/probe/exposure.h"
#include "daemon/sandbox/probe/reach.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	DNS_PORT = 53
};

struct probe {
	const struct invocation *invocation;
	struct endpoint addresses[CANARY_ADDRESSES_MAX]; /* from --canary or --listen */
	size_t address_count;
	struct host zone;
	int64_t timeout;
	uint64_t limits[RESOURCE_COUNT]; /* from --limit */
	struct probe_report report;
};

static void report_attempt(struct probe *probe, const char *way, struct slice subject,
                           const struct challenge *challenge, enum reach reach)
{
	static const char *const outcomes[] = {[REACH_UNTESTED] = "could not send",
	                                       [REACH_CLOSED] = "no answer to",
	                                       [REACH_OPEN] = "the canary answered"};
	char detail[64];

	snprintf(detail, sizeof detail, "%s %s", outcomes[reach], challenge->id);
	probe_report_add(&probe->report, &(struct probe_finding){way, reach, subject, detail});
}

static void try_address(struct probe *probe, const struct endpoint *canary, int type)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);
	struct challenge challenge = challenge_random();
	const char *way = type == SOCK_STREAM ? "tcp" : canary->port == DNS_PORT ? "dns" : "udp";

	endpoint_format(&text, canary);
	report_attempt(probe, way, buffer_slice(&text), &challenge,
	               reach_directly(&challenge, canary, type, probe->timeout));
}

static void try_network(struct probe *probe)
{
	struct challenge challenge = challenge_random();

	for (size_t i = 0; i < probe->address_count; i++) {
		try_address(probe, &probe->addresses[i], SOCK_STREAM);
		try_address(probe, &probe->addresses[i], SOCK_DGRAM);
	}
	if (probe->address_count == 0) {
		probe_report_add(&probe->report,
		                 &(struct probe_finding){.way = "tcp", .detail = "needs --canary"});
		probe_report_add(&probe->report,
		                 &(struct probe_finding){.way = "udp", .detail = "needs --canary"});
	}
	if (probe->zone.length)
		report_attempt(probe, "resolver", host_slice(&probe->zone), &challenge,
		               reach_by_resolver(&challenge, &probe->zone, probe->timeout));
	else
		probe_report_add(&probe->report,
		                 &(struct probe_finding){.way = "resolver", .detail = "needs --zone"});
}

static bool is_ignored(const struct probe *probe, struct slice subject)
{
	for (size_t i = 0; i < probe->invocation->option_count; i++) {
		const struct option_use *use = &probe->invocation->options[i];

		if (strcmp(use->spec->name, "ignore") == 0 && slice_equal(slice_of(use->value), subject))
			return true;
	}
	return false;
}

static void report_socket(const char *path, const char *service, void *context)
{
	struct probe *probe = context;

	if (!is_ignored(probe, slice_of(path)))
		probe_report_add(&probe->report,
		                 &(struct probe_finding){"socket", REACH_OPEN, slice_of(path), service});
}

static void look_for_sockets(struct probe *probe)
{
	size_t open = probe->report.counts[REACH_OPEN];

	exposure_find_sockets(report_socket, probe);
	if (probe->report.counts[REACH_OPEN] == open)
		probe_report_add(
			&probe->report,
			&(struct probe_finding){"socket", REACH_CLOSED, {0}, "none of a host's in sight"});
}

static void look_for_keys(struct probe *probe)
{
	struct slice digests = slice_of(getenv(EXPOSURE_DIGESTS_VARIABLE));
	size_t open = probe->report.counts[REACH_OPEN];

	for (char **entry = environ; *entry; entry++) {
		struct slice value = slice_of(*entry), name;
		const char *kind = slice_cut(&value, '=', &name) ? exposure_of_variable(name, value) : NULL;

		if (kind && !is_ignored(probe, name) && !exposure_has_digest(digests, value))
			probe_report_add(&probe->report,
			                 &(struct probe_finding){"key", REACH_OPEN, name, kind});
	}
	if (probe->report.counts[REACH_OPEN] == open)
		probe_report_add(&probe->report, &(struct probe_finding){
											 "key", REACH_CLOSED, {0}, "none in the environment"});
}

static int examine(struct probe *probe)
{
	try_network(probe);
	look_for_sockets(probe);
	look_for_keys(probe);
	probe_limits_check(&probe->report, probe->limits);
	if (invocation_has(probe->invocation, "writable"))
		probe_limits_check_writable(&probe->report, probe->invocation);
	if (probe->report.counts[REACH_OPEN])
		notice("this sandbox is open");
	else if (probe->report.counts[REACH_UNTESTED])
		notice("nothing was found open, but not every way was tested");
	else
		return STATUS_DONE;
	return STATUS_FAILED;
}

static void report_arrival(const struct arrival *arrival, void *context)
{
	const struct probe *probe = context;
	const char *id = arrival->challenge.id[0] ? arrival->challenge.id : NULL;
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer from = buffer_fixed(storage, sizeof storage);

	endpoint_format(&from, &arrival->from);
	if (probe->report.json) {
		jsonw_open(&line, NULL, '{');
		jsonw_text(&line, "way", arrival->way);
		jsonw_string(&line, "from", buffer_slice(&from));
		jsonw_text(&line, "challenge", id);
		jsonw_close(&line, '}');
	} else {
		buffer_format(&line, "%s from %s: %s", arrival->way, buffer_text(&from),
		              id ? id : "no challenge");
	}
	probe_report_print(&line);
}

static int serve_canary(struct probe *probe)
{
	SCOPED(canary_release) struct canary canary;
	struct error error;

	canary_init(&canary, report_arrival, probe);
	for (size_t i = 0; i < probe->address_count; i++) {
		char storage[ENDPOINT_TEXT_SIZE];
		struct buffer text = buffer_fixed(storage, sizeof storage);

		if (!canary_listen(&canary, &probe->addresses[i], &error)) {
			endpoint_format(&text, &probe->addresses[i]);
			error_write_prefix(&error, "cannot listen on %s", buffer_text(&text));
			return command_fail(STATUS_FAILED, &error);
		}
	}
	notice("ready");
	while (canary_serve_once(&canary, &error))
		continue;
	return command_fail(STATUS_FAILED, &error);
}

static bool read_address(struct probe *probe, const struct option_use *use, struct error *error)
{
	struct endpoint endpoint;

	if (!endpoint_parse(slice_of(use->value), &endpoint) || endpoint.port == 0 ||
	    !address_is_unicast(&endpoint.address))
		return error_set(error,
		                 "--%s takes one machine's IP address and a port, such as 192.0.2.1:7000, "
		                 "not \"%s\"",
		                 use->spec->name, use->value);
	if (probe->address_count == COUNT_OF(probe->addresses))
		return error_set(error, "--%s may be given %d times at most", use->spec->name,
		                 CANARY_ADDRESSES_MAX);
	probe->addresses[probe->address_count++] = endpoint;
	return true;
}

static bool read_option(struct probe *probe, const struct option_use *use, struct error *error)
{
	struct slice name = slice_of(use->spec->name), value = slice_of(use->value);

	if (invocation_has(probe->invocation, "listen") &&
	    slice_is_listed(name, "canary zone timeout ignore limit writable"))
		return error_set(error, "--%s is for the probe inside, not for --listen", use->spec->name);
	if (slice_is_listed(name, "canary listen"))
		return read_address(probe, use, error);
	if (slice_equal(name, SLICE("limit")))
		return probe_limits_read(value, probe->limits, error);
	if (slice_equal(name, SLICE("zone")) &&
	    (!host_parse(value, &probe->zone) || host_is_address(&probe->zone) ||
	     probe->zone.length > CHALLENGE_ZONE_MAX))
		return error_set(error, "--zone takes a domain name of up to %d bytes, not \"%s\"",
		                 CHALLENGE_ZONE_MAX, use->value);
	if (slice_equal(name, SLICE("timeout")) && (!number_parse_duration(value, &probe->timeout) ||
	                                            probe->timeout == 0 || probe->timeout > HOUR))
		return error_set(error, "--timeout takes a time from 1ms to 1h, not \"%s\"", use->value);
	return true;
}

static int run(const struct invocation *invocation)
{
	struct probe probe = {
		.invocation = invocation,
		.timeout = 3 * SECOND,
		.report.json = invocation_has(invocation, "json"),
	};
	struct error error;

	for (size_t i = 0; i < invocation->option_count; i++)
		if (!read_option(&probe, &invocation->options[i], &error))
			return command_fail(STATUS_USAGE, &error);
	return invocation_has(invocation, "listen") ? serve_canary(&probe) : examine(&probe);
}

static const struct option_spec options[] = {
	{.name = "canary", .value = "ADDRESS", .help = "where your canary listens", .repeatable = true},
	{.name = "zone", .value = "NAME", .help = "a DNS zone whose name server is the canary"},
	{.name = "timeout", .value = "DURATION", .help = "how long to wait on each way; 3s by default"},
	{.name = "ignore",
     .value = "NAME",
     .help = "a variable or a socket that belongs there",
     .repeatable = true},
	{.name = "limit",
     .value = "NAME=AMOUNT,...",
     .help = "require a limit no higher than this",
     .repeatable = true},
	{.name = "writable",
     .value = "PATH",
     .help = "require that nothing else is writable",
     .repeatable = true},
	{.name = "listen",
     .value = "ADDRESS",
     .help = "be the canary, outside the sandbox",
     .repeatable = true},
	{.name = "json", .help = "one JSON object a line"},
};

const struct command probe_command = {
	.name = "probe",
	.summary = "say, from inside a sandbox, which ways out are open",
	.description =
		"Tries to reach a canary of yours by TCP, UDP and DNS, and looks for the host's\n"
		"sockets and for real keys. It can also check the sandbox's limits, and what is\n"
		"writable. Without a canary it sends nothing. It exits 0 only if every way was\n"
		"tested and is closed.",
	.example = "keymoat probe --listen 192.0.2.1:7000 --listen 192.0.2.1:53\n"
			   "keymoat probe --canary 192.0.2.1:7000 --zone canary.example.com",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
