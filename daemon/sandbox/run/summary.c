#include "daemon/sandbox/run/summary.h"

#include "base/codec/encoding.h"
#include "daemon/audit/read/reader.h"
#include "policy/decide/reason.h"
#include "policy/inspect/providers.h"
#include "policy/net/target.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	LINES_MAX = 20,
	PER_HOST_MAX = 5, /* so that one host's many paths leave room for the others */
	SUBJECT_MAX = 512,
	SSH_PORT = 22,
};

struct line {
	struct slice host, text;
	bool is_lookup;
};

struct section {
	struct line lines[LINES_MAX];
	size_t count;
	bool cut;
};

struct summary {
	const struct sandbox *sandbox;
	struct arena arena;
	struct section rules, others, forwards;
	uint64_t total;
	bool has_ssh;
};

/* A call replaces the DNS lookup of the same host, because it is more informative. */
static void add_line(struct summary *summary, struct section *section, struct line line)
{
	struct line *place = &section->lines[section->count];
	size_t of_host = 0;

	for (struct line *known = section->lines; known < section->lines + section->count; known++) {
		if (!slice_equal(known->host, line.host))
			continue;
		if (line.is_lookup || slice_equal(known->text, line.text))
			return;
		if (known->is_lookup)
			place = known;
		of_host++;
	}
	if (place == section->lines + LINES_MAX || of_host == PER_HOST_MAX) {
		section->cut = true;
		return;
	}
	section->count += place == &section->lines[section->count];
	*place = (struct line){arena_copy(&summary->arena, line.host),
	                       arena_copy(&summary->arena, line.text), line.is_lookup};
}

/* Returns false if no rule would help. */
static bool read_target(const struct audit_entry *call, bool is_lookup, struct target *target)
{
	*target = (struct target){.origin.port = is_lookup ? scheme_default_port(SCHEME_HTTPS)
	                                                   : (uint16_t)call->port};
	if (slice_equal(call->kind, SLICE("http"))) {
		target->method = call->method;
		target->path = call->path;
	}
	return slice_equal(call->reason, slice_of(reason_info(REASON_NOT_ALLOWED)->name)) &&
	       !audit_names_have(call->flags, SLICE("path_truncated")) &&
	       host_parse_bare(call->host, &target->origin.host) &&
	       (is_lookup || scheme_parse(call->scheme, &target->origin.scheme));
}

static void format_rule(struct buffer *out, const struct target *target, bool is_lookup)
{
	/* A DNS lookup has no method, so suggest the least powerful one. */
	if (is_lookup)
		buffer_format(out, "GET %.*s", SLICE_ARGS(host_slice(&target->origin.host)));
	else
		target_format_rule(out, target);
}

/* Quoted so that it can be pasted into a shell, whatever the sandbox put in it. */
static void format_flag(struct buffer *out, struct slice rule)
{
	struct slice part;

	buffer_add_text(out, "--allow '");
	while (slice_cut(&rule, '\'', &part)) {
		printable_encode(out, part);
		buffer_add_text(out, "'\\''");
	}
	printable_encode(out, part);
	buffer_add_byte(out, '\'');
}

static void format_other(struct buffer *out, const struct audit_entry *call)
{
	printable_encode(out, call->reason);
	buffer_add_text(out, call->host.length ? ": " : "");
	printable_encode(out, slice_head(call->host, SUBJECT_MAX));
	if (call->host.length && slice_equal(call->scheme, SLICE("tcp")))
		buffer_format(out, ", port %u", (unsigned)call->port);
	if (call->rule.length &&
	    slice_equal(call->reason, slice_of(reason_info(REASON_DENIED)->name))) {
		buffer_add_text(out, ", by the rule at ");
		printable_encode(out, call->rule_source);
	}
}

static void format_service(struct buffer *out, const struct sandbox *sandbox, const char *service)
{
	const struct policy *policy = sandbox->policy;
	bool is_used = false, needs_address = false;

	for (size_t i = 0; i < policy->hosted_provider_count; i++)
		needs_address |= strcmp(policy->hosted_providers[i]->name, service) == 0;
	for (size_t i = 0; i < sandbox->use_count; i++)
		is_used |= strcmp(sandbox->uses[i]->service->name, service) == 0;
	buffer_add_text(out, ", where a rule would skip the check for provider fetches; ");
	if (is_used || needs_address)
		buffer_format(out, "see `keymoat services %s`", service);
	else
		buffer_format(out, "try `--use %s`", service);
}

static void add_refusal(struct summary *summary, const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(SUBJECT_MAX);
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	bool is_lookup = slice_equal(call->kind, SLICE("dns"));
	const char *service = NULL;
	struct target target;

	summary->total += call->count ? call->count : 1;
	summary->has_ssh |= call->port == SSH_PORT;
	if (read_target(call, is_lookup, &target)) {
		service = providers_skipped_by_rule(summary->sandbox->policy, summary->sandbox, &target);
		format_rule(&rule, &target, is_lookup);
	}

	bool has_rule = !service && buffer_length(&rule) && !rule.overflowed;
	if (has_rule)
		format_flag(&text, buffer_slice(&rule));
	else
		format_other(&text, call);
	if (service)
		format_service(&text, summary->sandbox, service);
	add_line(summary, has_rule ? &summary->rules : &summary->others,
	         (struct line){call->host, buffer_slice(&text), is_lookup});
}

static bool is_quiet(const struct sandbox *sandbox, const struct audit_entry *call)
{
	return slice_equal(call->reason, slice_of(reason_info(REASON_DENIED)->name)) &&
	       sandbox_has_quiet_rule(sandbox, call->rule);
}

/* The command sees only a reset, because the sandbox's end of the port has already accepted. */
static void add_failed_forward(struct summary *summary, const struct audit_entry *call)
{
	char text[sizeof "127.0.0.1:65535"];

	if (!slice_equal(call->reason, slice_of(reason_info(REASON_CONNECT_FAILED)->name)) ||
	    !slice_equal(call->host, SLICE("127.0.0.1")))
		return;
	SETTINGS_EACH (forward, &summary->sandbox->settings, SETTING_FORWARD) {
		uint16_t port = setting_ports(forward).host;

		if (port != call->port)
			continue;
		snprintf(text, sizeof text, "127.0.0.1:%u", port);
		add_line(summary, &summary->forwards, (struct line){slice_of(text), slice_of(text), false});
	}
}

static void add_call(struct summary *summary, const struct audit_entry *call)
{
	if (!audit_entry_is_denied(call))
		add_failed_forward(summary, call);
	else if (!is_quiet(summary->sandbox, call))
		add_refusal(summary, call);
}

static void write_section(struct buffer *out, const struct section *section, const char *heading)
{
	if (section->count)
		buffer_format(out, "keymoat: %s\n", heading);
	for (size_t i = 0; i < section->count; i++)
		buffer_format(out, "  %.*s%s\n", SLICE_ARGS(section->lines[i].text),
		              section->lines[i].is_lookup ? "  # a DNS lookup" : "");
	if (section->cut)
		buffer_add_text(out, "  and more: see `keymoat log --denied`\n");
}

bool summary_write(struct buffer *out, const struct sandbox *sandbox, const char *audit_folder,
                   const char *run, int64_t since, struct error *error)
{
	SCOPED(audit_reader_release)
	struct audit_reader *reader =
		audit_reader_new(audit_folder, (struct audit_reader_options){.created_since = since});
	struct summary summary = {.sandbox = sandbox};
	const struct audit_entry *call;
	enum audit_step step = AUDIT_STEP_FAILED;

	if (audit_reader_refresh(reader, error))
		while ((step = audit_reader_next(reader, &call, error)) == AUDIT_STEP_CALL)
			if (slice_equal(call->run, slice_of(run)) &&
			    slice_equal(call->sandbox, slice_of(sandbox->name)))
				add_call(&summary, call);
	if (summary.total)
		buffer_format(out, "keymoat: refused %" PRIu64 " call%s\n", summary.total,
		              summary.total == 1 ? "" : "s");
	write_section(out, &summary.rules, "these rules would allow what was tried:");
	write_section(out, &summary.others, "no rule is suggested for:");
	write_section(out, &summary.forwards,
	              "a forwarded connection failed, since nothing on the host answered at:");
	if (summary.has_ssh)
		buffer_add_text(out, "keymoat: port 22 is SSH; for git, --repo sends the SSH remotes of "
		                     "known forges over HTTPS\n");
	arena_release(&summary.arena);
	return step != AUDIT_STEP_FAILED;
}
