/*
 * Fuzzes the configuration loader. An error must name the file. A policy that loads must produce
 * verdicts and warnings without a crash, and must load the same in a worker. The input is also
 * parsed as conda's settings.
 */
#include "base/memory.h"
#include "daemon/ipc/snapshot.h"
#include "policy/decide/decide.h"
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

void fuzz_one(struct slice input)
{
	SCOPED(snapshot_release) struct snapshot *kept = NEW(struct snapshot);
	struct error error;

	check_condarc(input);
	kept->input = (struct policy_input){.path = SLICE("/made-up/keymoat.yaml"), .text = input};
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
