/* Checks that every built-in service allows what its name promises, and no more. */
#include "policy/decide/decide.h"
#include "policy/services/builtin.h"
#include "tests/unit/policy/fixture.h"

#define MIRROR "https://mirror.example"
#define AZURE "https://ours.openai.azure.com"
#define BEDROCK "https://bedrock-runtime.eu-west-1.amazonaws.com"
#define COPILOT "https://api.business.githubcopilot.com"
#define VERTEX "https://aiplatform.googleapis.com/v1/projects/ours"

/*
 * Each row has three lists of calls, separated by commas: those that both NAME and NAME-write
 * allow, those that only NAME-write allows, and those that neither allows.
 */
static const struct {
	const char *name, *at, *reads, *writes, *never;
} promises[] = {
	{"alpine", "", "GET http://dl-cdn.alpinelinux.org/alpine/edge/APKINDEX.tar.gz", "",
     "PUT https://dl-cdn.alpinelinux.org/a"},
	{"anthropic", "",
     "POST https://api.anthropic.com/v1/chat/completions,"
     "POST https://api.anthropic.com/v1/messages,GET https://api.anthropic.com/api/web/domain_info",
     "POST https://api.anthropic.com/v1/files,POST https://api.anthropic.com/v1/messages/batches",
     "POST https://platform.claude.com/v1/oauth/token,"
     "POST https://api.anthropic.com/api/oauth/claude_cli/create_api_key"},
	{"aws", "@s3.eu-west-1.amazonaws.com/ours",
     "GET https://s3.eu-west-1.amazonaws.com/ours,HEAD https://s3.eu-west-1.amazonaws.com/ours/a",
     "PUT https://s3.eu-west-1.amazonaws.com/ours/a",
     "GET https://s3.eu-west-1.amazonaws.com/ours2/a,POST https://sts.amazonaws.com/"},
	{"azure-openai", "@ours.openai.azure.com",
     "POST " AZURE "/openai/deployments/d/chat/completions,WS " AZURE "/openai/v1/responses",
     "POST " AZURE "/openai/files,POST " AZURE "/openai/deployments/d/images/generations",
     "POST " AZURE "/sts/v1.0/issueToken,POST " AZURE "/openai/v1/realtime/client_secrets,"
     "POST https://theirs.openai.azure.com/openai/v1/responses"},
	{"bedrock", "@bedrock-runtime.eu-west-1.amazonaws.com",
     "POST " BEDROCK "/model/arn%3Aprofile%2Fm/converse,POST " BEDROCK "/model/m:0/invoke",
     "POST " BEDROCK "/async-invoke",
     "POST " BEDROCK "/model/m/invoke-with-bidirectional-stream,POST " BEDROCK "/guardrails"},
	{"copilot", "",
     "GET https://api.github.com/copilot_internal/v2/token,GET " COPILOT "/models,"
     "POST " COPILOT "/chat/completions,POST " COPILOT "/v1/messages,WS " COPILOT "/responses",
     "",
     "POST https://github.com/login/device/code,GET https://api.github.com/user/repos,"
     "POST " COPILOT "/mcp,POST " COPILOT "/agents/swe/v1/jobs/a/b"},
	{"conda", "@mirror.example/ours", "GET " MIRROR "/ours/noarch/repodata.json.zst", "",
     "GET " MIRROR "/theirs/noarch/repodata.json,PUT " MIRROR "/ours/noarch/a.conda"},
	{"crates", "",
     "GET https://index.crates.io/se/rd/serde,GET https://static.crates.io/crates/serde/1/download",
     "PUT https://crates.io/api/v1/crates/new",
     "PUT https://crates.io/api/v1/me/tokens,PUT https://crates.io/api/v1/crates/a/owners"},
	{"debian", "@mirror.example/debian",
     "GET http://mirror.example/debian/dists/stable/InRelease,GET " MIRROR "/debian/pool/a%2bb.deb",
     "", "GET " MIRROR "/other,PUT " MIRROR "/debian/a"},
	{"dockerhub", "",
     "GET https://index.docker.io/v2/,"
     "GET https://auth.docker.io/token,HEAD https://registry-1.docker.io/v2/library/a/manifests/1",
     "POST https://registry-1.docker.io/v2/a/b/blobs/uploads/",
     "PUT https://auth.docker.io/token,GET https://other.r2.cloudflarestorage.com/a"},
	{"gemini", "",
     "POST https://generativelanguage.googleapis.com/v1beta/models/m-2.5:streamGenerateContent,"
     "POST https://generativelanguage.googleapis.com/v1beta/interactions,"
     "POST https://cloudcode-pa.googleapis.com/v1internal:streamGenerateContent,"
     "GET https://www.googleapis.com/oauth2/v2/userinfo,"
     "POST https://generativelanguage.googleapis.com/v1/models/m:generateContent",
     "POST https://generativelanguage.googleapis.com/v1beta/models/m:batchGenerateContent,"
     "POST https://generativelanguage.googleapis.com/upload/v1beta/files",
     "POST https://generativelanguage.googleapis.com/v1beta/auth_tokens,"
     "GET https://generativelanguage.googleapis.com/v1beta/interactions/a/auth_tokens/b,"
     "POST https://oauth2.googleapis.com/token,GET https://www.googleapis.com/drive/v3/files,"
     "POST https://oauth2.googleapis.com/token"},
	{"ghcr", "", "GET https://ghcr.io/token,GET https://ghcr.io/v2/",
     "PUT https://ghcr.io/v2/a/b/manifests/1", "DELETE https://ghcr.io/v2/a/b/manifests/1"},
	{"github", "",
     "GET https://github.com/a/b.git/info/refs,POST https://github.com/a/b.git/git-upload-pack,"
     "POST https://github.com/a/b.git/info/lfs/objects/batch,GET https://api.github.com/user,"
     "POST https://api.github.com/graphql,"
     "GET https://patch-diff.githubusercontent.com/raw/a/b/pull/1.diff,"
     "GET https://gist.githubusercontent.com/a/1/raw/b,"
     "POST https://gist.github.com/1.git/git-upload-pack,"
     "GET https://productionresultssa0.blob.core.windows.net/actions-results/1/a.zip,"
     "GET https://api.github.com/repos/a/b/branches/x%2Fy,GET https://codeload.github.com/a/b/zip",
     "POST https://github.com/a/b.git/git-receive-pack,POST https://api.github.com/repos/a/b/pulls,"
     "PUT https://github-cloud.s3.amazonaws.com/a,POST https://uploads.github.com/repos/a/b/c",
     "PUT https://api.github.com/graphql,"
     "GET https://productionresultssa999.blob.core.windows.net/actions-results/1/a.zip,"
     "PUT https://productionresultssa0.blob.core.windows.net/actions-results/1/a.zip,"
     "POST https://results-receiver.actions.githubusercontent.com/twirp/a,"
     "POST https://github.com/login/oauth/access_token,"
     "GET https://github.com/LOGIN/oauth/access_token,"
     "GET https://api.github.com/copilot_internal/v2/token,"
     "POST https://api.github.com/app/installations/1/access_tokens,"
     "POST https://api.github.com/repos/a/b/actions/runners/registration-token,"
     "POST https://api.github.com/repos/a/b/keys,GET https://other.s3.amazonaws.com/a"},
	{"gitlab", "",
     "POST https://gitlab.com/a/b/c.git/git-upload-pack,GET https://gitlab.com/jwt/auth,"
     "GET https://cdn.artifacts.gitlab-static.net/a/job.log,"
     "GET https://storage.googleapis.com/gitlab-gprd-artifacts/a/job.log,"
     "GET https://gitlab.com/api/v4/projects/a%2Fb",
     "POST https://gitlab.com/a/b.git/git-receive-pack,"
     "POST https://gitlab.com/api/v4/projects/1/repository/files/git-upload-pack",
     "GET https://storage.googleapis.com/gitlab-gprd-artifacts2/a,"
     "POST https://gitlab.com/oauth/token,GET https://gitlab.com/api/graphql,"
     "POST https://gitlab.com/api/v4/projects/a%2Fb/access_tokens,"
     "POST https://gitlab.com/api/v4/projects/1/deploy_tokens.json"},
	{"go", "",
     "GET https://proxy.golang.org/a/@v/list,"
     "GET https://storage.googleapis.com/proxy-golang-org-prod/a.zip",
     "",
     "GET https://storage.googleapis.com/other/a,"
     "GET https://storage.googleapis.com/proxy-golang-org-prod/../other/a"},
	{"gradle", "",
     "GET https://services.gradle.org/distributions/gradle-8.5-bin.zip,"
     "GET https://github.com/gradle/gradle-distributions/releases/download/v8.5.0/a.zip,"
     "GET https://plugins.gradle.org/m2/a/a.pom,GET https://plugins-artifacts.gradle.org/a",
     "", "GET https://github.com/a/b/releases/download/v1/a,GET https://plugins.gradle.org/user"},
	{"huggingface", "",
     "HEAD https://huggingface.co/a/b/resolve/main/c,GET https://us.aws.cdn.hf.co/a,"
     "GET https://huggingface.co/api/models/a/b/xet-read-token/main,"
     "POST https://huggingface.co/api/datasets/a/b/paths-info/refs%2Fpr%2F1",
     "GET https://huggingface.co/api/models/a/b/xet-write-token/main,"
     "GET https://hf.co/api/models/a/XET-write%2dtoken/main,"
     "GET https://huggingface.co/api/models/a/b%2Fxet-write-token/main,"
     "POST https://huggingface.co/api/models/a/b/commit/git-upload-pack,"
     "POST https://cas-server.xethub.hf.co/v1/shards",
     "POST https://huggingface.co/oauth/token,GET https://huggingface.co/api/spaces/a/b/jwt,"
     "GET https://hf.co/api/models/a/b/c/../jwt"},
	{"huggingface", "@mirror.example", "POST " MIRROR "/api/models/a/b/paths-info/main",
     "POST " MIRROR "/api/models/a/b/commit/main,"
     "POST " MIRROR "/api/models/a/branch/paths-info/b,"
     "POST " MIRROR "/api/models/a/tag/paths-info/b,"
     "POST " MIRROR "/api/models/a/super-squash/paths-info/b",
     ""},
	{"maven", "", "GET https://repo.maven.apache.org/maven2/a.pom",
     "POST https://central.sonatype.com/api/v1/publisher/upload", "PUT https://repo1.maven.org/a"},
	{"node", "",
     "GET https://nodejs.org/dist/index.tab,"
     "GET https://nodejs.org/download/release/v24.0.0/node-v24.0.0-headers.tar.gz",
     "", "PUT https://nodejs.org/dist/a"},
	{"nuget", "",
     "GET https://api.nuget.org/v3/index.json,GET https://www.nuget.org/api/v2/package/a/1,"
     "GET https://globalcdn.nuget.org/packages/a.1.nupkg",
     "PUT https://www.nuget.org/api/v2/package/,PUT https://www.nuget.org/api/v2/package,"
     "DELETE https://www.nuget.org/api/v2/package/a/1",
     "POST https://www.nuget.org/api/v2/token,"
     "POST https://www.nuget.org/api/v2/package/create-verification-key/a/1"},
	{"npm", "@mirror.example",
     "GET " MIRROR "/@a%2fb,POST " MIRROR "/-/npm/v1/security/advisories/bulk",
     "PUT " MIRROR "/a,PUT " MIRROR "/@a%2fb,PUT " MIRROR "/-/package/@a%2fb/dist-tags/next",
     "PUT " MIRROR "/-/user/org.couchdb.user:a,PUT " MIRROR "/-%2fuser%2forg.couchdb.user:a,"
     "POST " MIRROR "/-/npm/v1/tokens,GET " MIRROR "/-/v1/done,GET http://mirror.example/a"},
	{"openai", "",
     "POST https://api.openai.com/v1/responses,WS https://api.openai.com/v1/responses,"
     "WS https://api.openai.com/v1/realtime,POST https://api.openai.com/v1/audio/speech,"
     "POST https://chatgpt.com/backend-api/codex/images/generations,"
     "WS https://chatgpt.com/backend-api/codex/responses,GET https://api.openai.com/v1/models",
     "POST https://api.openai.com/v1/files,POST https://api.openai.com/v1/realtime/calls,"
     "DELETE https://api.openai.com/v1/conversations/a",
     "POST https://auth.openai.com/oauth/token,GET https://chatgpt.com/api/auth/session,"
     "POST https://api.openai.com/v1/realtime/client_secrets"},
	{"openrouter", "", "POST https://openrouter.ai/api/v1/chat/completions", "",
     "POST https://openrouter.ai/api/v1/keys,POST https://openrouter.ai/api/v1/auth/keys"},
	{"pypi", "", "GET https://pypi.org/simple/a/,GET https://files.pythonhosted.org/packages/a",
     "POST https://upload.pypi.org/legacy/", "POST https://pypi.org/_/oidc/mint-token"},
	{"pypi", "@http://mirror.example:8080/py/", "GET http://mirror.example:8080/py/simple/a/",
     "POST http://mirror.example:8080/py/",
     "GET https://pypi.org/simple/a/,GET http://mirror.example:8080/pyx"},
	{"rubygems", "", "GET https://index.rubygems.org/versions",
     "POST https://rubygems.org/api/v1/gems",
     "GET https://rubygems.org/api/v1/api_key,GET https://api.rubygems.org/api/v1/api_key.yaml"},
	{"vertex", "@aiplatform.googleapis.com/v1/projects/ours",
     "POST " VERTEX "/locations/global/publishers/google/models/m:streamGenerateContent,"
     "POST " VERTEX "/locations/global/publishers/anthropic/models/claude@1:rawPredict",
     "POST " VERTEX "/locations/global/cachedContents",
     "POST " VERTEX "2/locations/global/publishers/google/models/m:generateContent,"
     "POST " VERTEX "/locations/global/customJobs,POST https://oauth2.googleapis.com/token"},
	{"rustup", "",
     "GET https://sh.rustup.rs/,GET https://static.rust-lang.org/dist/channel-rust-stable.toml,"
     "GET https://static.rust-lang.org/rustup/release-stable.toml",
     "", "PUT https://static.rust-lang.org/dist/a"},
	{"ubuntu", "", "GET http://archive.ubuntu.com/ubuntu/dists/a/InRelease", "",
     "POST http://archive.ubuntu.com/a"},
};

static void expect_calls(const struct sandbox *sandbox, const char *calls, bool allowed)
{
	for (struct slice rest = slice_of(calls), text; rest.length;) {
		slice_cut(&rest, ',', &text);

		SCOPED(memory_release) char *call = slice_duplicate(text);
		ck_assert_msg((fixture_reason(sandbox, call) == REASON_NONE) == allowed, "%s: %s",
		              sandbox->uses[0]->text, call);
	}
}

START_TEST(each_form_keeps_its_promise)
{
	for (int writes = 0; writes <= 1; writes++) {
		SCOPED(memory_release)
		char *keys = memory_format("use: '%s%s%s'", promises[_i].name, writes ? "-write" : "",
		                           promises[_i].at);
		SCOPED(policy_release) struct policy *policy = fixture_sandbox(keys);

		expect_calls(policy->sandboxes, promises[_i].reads, true);
		expect_calls(policy->sandboxes, promises[_i].writes, writes);
		expect_calls(policy->sandboxes, promises[_i].never, false);
	}
}
END_TEST

START_TEST(every_service_has_a_promise)
{
	for (const struct builtin_service *builtin = builtin_services; builtin->name; builtin++) {
		bool found = false;
		for (size_t i = 0; i < COUNT_OF(promises); i++)
			found |= strcmp(promises[i].name, builtin->name) == 0;
		ck_assert_msg(found, "%s has no row", builtin->name);
	}
}
END_TEST

static void expect_narrow(const struct rule *rule)
{
	static const char shared[] = "storage.googleapis.com s3.amazonaws.com r2.cloudflarestorage.com";
	bool has_post = rule_covers_method(rule, SLICE("POST"), false);

	ck_assert_msg(rule->reach == RULE_EXACT || slice_equal(rule->host, SLICE("cdn.hf.co")), "%s",
	              rule->text);
	ck_assert_msg(!slice_is_listed(rule->host, shared) ||
	                  (rule->path.length > 1 && rule->path.data[1] != '*'),
	              "%s", rule->text);
	ck_assert_msg(rule->method_count, "%s", rule->text);
	if (strstr(rule->source, "-write"))
		return;
	for (size_t i = 0; i < rule->method_count; i++)
		ck_assert_msg(slice_is_listed(rule->methods[i], "GET HEAD POST WS"), "%s", rule->text);
	ck_assert_msg(!has_post || (rule->path.length && !slice_ends_with(rule->path, SLICE("**"))),
	              "%s", rule->text);
}

START_TEST(no_rule_is_broad)
{
	SCOPED(memory_release)
	char *keys = memory_format("use: '%s-write%s'", promises[_i].name, promises[_i].at);
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(keys);
	const struct rule_set *set = policy->sandboxes->uses[0]->rules;

	for (size_t i = 0; i < set->count; i++)
		expect_narrow(&set->rules[i]);
}
END_TEST

static enum secret_scope scope_of(const struct sandbox *sandbox, const char *call)
{
	struct target target = fixture_target(call);

	return policy_secret_scope(sandbox->secrets[0], &target);
}

static void expect_secret_unrefused(size_t row, const char *name)
{
	SCOPED(memory_release)
	char *text =
		memory_format("{secrets: {%s: {}}, sandboxes: {a: {use: '%s-write%s', secrets: %s}}}", name,
	                  promises[row].name, promises[row].at, name);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	SCOPED(memory_release)
	char *calls = memory_format("%s,%s", promises[row].reads, promises[row].writes);
	size_t swapped = 0;

	for (char *rest = calls, *call; (call = strsep(&rest, ",")) && call[0];) {
		enum secret_scope scope = scope_of(policy->sandboxes, call);
		ck_assert_msg(scope != SCOPE_ORIGIN, "%s", call);
		swapped += scope == SCOPE_WITHIN;
	}
	ck_assert_msg(swapped, "%s goes with no call", name);
}

START_TEST(a_secret_refuses_no_call_of_its_service)
{
	SCOPED(memory_release)
	char *keys = memory_format("use: '%s%s'", promises[_i].name, promises[_i].at);
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(keys);
	const struct service_spec *service = policy->sandboxes->uses[0]->service;

	for (size_t i = 0; i < service->secret_count; i++)
		expect_secret_unrefused((size_t)_i, service->secrets[i].name);
}
END_TEST

START_TEST(an_exclusion_denies_nothing)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(SLICE(
		"{secrets: {GH_TOKEN: {}}, sandboxes: {a: {use: github, secrets: GH_TOKEN,"
		" allow: [api.github.com/graphql, github.com/login/**], deny: api.github.com/user}}}"));
	const struct sandbox *sandbox = policy->sandboxes;

	expect_calls(sandbox, "POST https://api.github.com/graphql,GET https://github.com/login", true);
	ck_assert_int_eq(fixture_reason(sandbox, "GET https://api.github.com/user"), REASON_DENIED);
	ck_assert_int_eq(scope_of(sandbox, "POST https://api.github.com/graphql"), SCOPE_WITHIN);
	ck_assert_int_eq(scope_of(sandbox, "GET https://github.com/login"), SCOPE_ORIGIN);
	ck_assert_int_eq(scope_of(sandbox, "GET https://github.com/a/../login"), SCOPE_ORIGIN);
	ck_assert_int_eq(scope_of(sandbox, "GET https://ghcr.io/token"), SCOPE_ELSEWHERE);
}
END_TEST

START_TEST(a_secret_follows_each_sandbox)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(SLICE("secrets: {HF_TOKEN: }\n"
	                                           "sandboxes:\n"
	                                           "  a: {secrets: HF_TOKEN}\n"
	                                           "  b: {extends: a, use: huggingface@b.example}\n"
	                                           "  c: {extends: a, use: huggingface@c.example}\n"
	                                           "  d: {extends: [b, c]}\n"));
	static const char *const calls[] = {"GET https://huggingface.co/", "GET https://b.example/",
	                                    "GET https://c.example/"};
	static const bool reaches[][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}};

	for (size_t i = 0; i < COUNT_OF(reaches); i++)
		for (size_t j = 0; j < COUNT_OF(calls); j++)
			ck_assert((scope_of(&policy->sandboxes[i], calls[j]) == SCOPE_WITHIN) == reaches[i][j]);
	ck_assert_int_eq(fixture_reason(policy->sandboxes, calls[0]), REASON_NOT_ALLOWED);
}
END_TEST

START_TEST(keys_in_the_file_win)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(
		SLICE("secrets: {ANTHROPIC_API_KEY: {to: a.example}, GEMINI_API_KEY: {in: 'header:Key'}}\n"
	          "sandboxes: {a: {use: 'Anthropic, gemini', secrets: [ANTHROPIC_API_KEY, "
	          "GEMINI_API_KEY]}}"));
	const struct sandbox *sandbox = policy->sandboxes;

	ck_assert_int_eq(scope_of(sandbox, "GET https://a.example/"), SCOPE_WITHIN);
	ck_assert_int_eq(scope_of(sandbox, "GET https://api.anthropic.com/"), SCOPE_ELSEWHERE);
	assert_slice(sandbox->secrets[0]->places.items[0].name, "X-Api-Key");
	assert_slice(sandbox->secrets[0]->shape->parts[0].fixed, "sk-ant-api03-");
	ck_assert_uint_eq(sandbox->secrets[1]->places.count, 1);
	assert_slice(sandbox->secrets[1]->places.items[0].name, "Key");
}
END_TEST

static const struct {
	const char *keys, *cause;
} mistakes[] = {
	{"use: githib", "keymoat.yaml:1: unknown service \"githib\"; did you mean \"github\"?"},
	{"use: githib-write", "did you mean \"github\"?"},
	{"use: npm", "name one, as npm@HOST"},
	{"use: conda", "name one, as conda@HOST"},
	{"use: debian", "name one, as debian@HOST"},
	{"secrets: NPM_TOKEN", "sandbox a holds NPM_TOKEN: npm has no host of its own"},
	{"use: bedrock", "bedrock needs @HOST: name the host that your client calls"},
	{"use: bedrock@us-east-1", "as in bedrock@bedrock-runtime."},
	{"use: vertex-write", "vertex needs @HOST: anyone can rent a project"},
	{"use: vertex@aiplatform.googleapis.com", "vertex cannot use that address: anyone can rent"},
	{"use: vertex@aiplatform.googleapis.com/v1/projects/", "/v1/projects/PROJECT"},
	{"use: vertex@aiplatform.googleapis.com/v1/projects/-", "/v1/projects/PROJECT"},
	{"use: vertex@aiplatform.googleapis.com/projects/a", "below the API version"},
	{"use: vertex@aiplatform.googleapis.com/v1/projects/a/locations/b", "/v1/projects/PROJECT"},
	{"use: azure-openai", "as in azure-openai@RESOURCE.openai.azure.com"},
	{"use: azure-openai@EastUS.api.cognitive.microsoft.com", "anyone can rent a resource"},
	{"use: azure-openai@a.openai.azure.com/openai/v1", "without /openai"},
	{"use: 'azure-openai@*.openai.azure.com'", "with no wildcard"},
	{"use: anthropic@a.example", "takes no @HOST"},
	{"use: npm@", "after npm@ comes"},
	{"use: 'npm@*.example'", "after npm@ comes"},
	{"use: 'npm@a.example/*'", "after npm@ comes"},
	{"use: 'npm@a.example/?x'", "after npm@ comes"},
	{"use: 'npm@user:password@a.example'", "after npm@ comes"},
	{"use: 'npm@tls://a.example'", "after npm@ comes"},
	{"use: {github: 1}", "use takes a plain value"},
	{"use: github, allow: 'tls://github.com'", "would hide calls"},
};

START_TEST(a_mistake_is_explained)
{
	SCOPED(memory_release)
	char *text =
		memory_format("{secrets: {NPM_TOKEN: {}}, sandboxes: {a: {%s}}}", mistakes[_i].keys);

	fixture_expect_error(slice_of(text), mistakes[_i].cause);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, each_form_keeps_its_promise, promises);
	tcase_add_test(tests, every_service_has_a_promise);
	unit_add_rows(tests, no_rule_is_broad, promises);
	unit_add_rows(tests, a_secret_refuses_no_call_of_its_service, promises);
	tcase_add_test(tests, an_exclusion_denies_nothing);
	tcase_add_test(tests, a_secret_follows_each_sandbox);
	tcase_add_test(tests, keys_in_the_file_win);
	unit_add_rows(tests, a_mistake_is_explained, mistakes);
}
