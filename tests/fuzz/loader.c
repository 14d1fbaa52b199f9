/*
 * Fuzzes the configuration loader. An error must name the file. A policy that loads must produce
 * verdicts and warnings without a crash, and must load the same in a worker. The input is also
 * parsed as conda's settings, and as a project's file, which must reach nothing of the user's.
 */
#include "base/memory.h"
#include "daemon/ipc/snapshot.h"
#include "policy/decide/decide.h"
#include "policy/file/overlay.h"
#include "policy/find/condarc.h"
#include "policy/sandboxes/dynamic_sandbox.h"
#include "policy/warn/warn.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

static void on_warning(const char *source, const char *message, void *context)
{
	(void)context;
	REQUIRE(strlen(message) > 0 && (!source || strchr(source, ':')));
}

static void compare_verdicts(const struct policy *kept, const struct policy *sent)
{
	static const struct target target = {.origin = {SCHEME_HTTPS, {"a.test", 6, {0}}, 443},
	                                     .method = SLICE_INIT("GET"),
	                                     .path = SLICE_INIT("/v1/x")};

	REQUIRE(strcmp(kept->digest, sent->digest) == 0 && kept->sandbox_count == sent->sandbox_count);
	for (size_t i = 0; i < kept->sandbox_count; i++) {
		struct verdict verdict = policy_decide(&kept->sandboxes[i], &target);
		REQUIRE(verdict_allows(&verdict) == (verdict.reason == REASON_NONE));
		REQUIRE(policy_decide(&sent->sandboxes[i], &target).reason == verdict.reason);
	}
}

static void on_channel(bool is_alias, struct slice url, const char *place, void *context)
{
	(void)is_alias;
	(void)context;
	REQUIRE(url.data[url.length] == '\0' && strcmp(place, "condarc") == 0);
}

static void check_condarc(struct slice input)
{
	struct condarc condarc = {.arena = &fuzz_arena};
	struct error error;

	if (!condarc_add_file(&condarc, input, "condarc", &error))
		REQUIRE(strstr(error.text, "condarc"));
	condarc_add_variable(&condarc, "channels", slice_head(input, 64), "condarc");
	condarc_add_defaults(&condarc, input, "condarc");
	condarc_visit(&condarc, on_channel, NULL);
}

static void count_error(const struct error *error, void *count)
{
	REQUIRE(error->text[0]);
	++*(size_t *)count;
}

/* Reading on after an error must not change which inputs load. */
static struct policy *check_input(struct policy_input *input)
{
	struct error error;
	size_t count = 0;
	SCOPED(policy_release) struct policy *loaded = policy_load(input, &error);
	struct policy *checked = policy_check(input, count_error, &count);

	REQUIRE(!checked == !loaded && !checked == (count > 0));
	return checked;
}

static void check_project(struct slice text)
{
	struct buffer *overlay = fuzz_buffer();

	overlay_add(overlay, OVERLAY_SANDBOX, SLICE("own"));
	overlay_add_project(overlay, "/project/.keymoat.yaml", text);

	SCOPED(policy_release)
	struct policy *policy = check_input(&(struct policy_input){
		.path = SLICE("/made-up/keymoat.yaml"),
		.text = SLICE("secrets: {K: {to: a.test}}\nsandboxes: {own: {secrets: K}}"),
		.overlay = buffer_slice(overlay),
	});
	if (!policy)
		return;

	const struct sandbox *sandbox = policy->private_sandbox;
	REQUIRE(sandbox->secrets[0]->to == policy->secrets[0].to && sandbox->extended_count == 0);
	for (size_t i = 0; i < policy->secret_count; i++)
		REQUIRE(!policy->secrets[i].from.fetch);
	REQUIRE(!settings_last(&sandbox->settings, SETTING_RO));
	REQUIRE(!settings_last(&sandbox->settings, SETTING_RW));
	SETTINGS_EACH (variable, &sandbox->settings, SETTING_ENV)
		REQUIRE(strchr(variable->text, '='));
}

void fuzz_one(struct slice input)
{
	SCOPED(snapshot_release) struct snapshot *kept = NEW(struct snapshot);
	struct error error;

	check_condarc(input);
	check_project(input);
	kept->input = (struct policy_input){.path = SLICE("/made-up/keymoat.yaml"), .text = input};
	policy_free(check_input(&kept->input));
	if (!snapshot_load_policy(kept, &error)) {
		REQUIRE(strstr(error.text, ".yaml"));
		return;
	}
	policy_warn(kept->policy, on_warning, NULL);

	int fd = snapshot_export(kept, &error);
	REQUIRE(fd >= 0);
	SCOPED(snapshot_release) struct snapshot *sent = snapshot_import(fd, &error);
	close(fd);
	REQUIRE(sent);
	compare_verdicts(kept->policy, sent->policy);
}
