#include "tests/unit/policy/fixture.h"

#define ANTHROPIC "https://api.anthropic.com"
#define OPENAI "https://api.openai.com"
#define GEMINI "https://generativelanguage.googleapis.com"

static const struct {
	const char *call, *kind;
} calls[] = {
	{"POST " ANTHROPIC "/v1/messages", "anthropic"},
	{"post " ANTHROPIC "/V1/%6dessages/", "anthropic"},
	{"GET+POST " ANTHROPIC "/v1/messages", "anthropic"},
	{"POST " ANTHROPIC "/v1/chat/completions", "openai"},
	{"POST " ANTHROPIC "/v1/messages/count_tokens", "free"},
	{"GET " ANTHROPIC "/v1/models", "free"},
	{"POST " ANTHROPIC "/v1/files", "free"},
	{"POST " ANTHROPIC "/v1/messages/batches", "unseen"},
	{"POST " ANTHROPIC "/v1/files/../messages", "unseen"},
	{"POST " ANTHROPIC "/v1/./messages", "unseen"},
	{"POST " ANTHROPIC "//v1/messages", "anthropic"},
	{"GET " ANTHROPIC "/v1//models", "free"},
	{"tls://api.anthropic.com", "unseen"},
	{"tcp://api.openai.com:443", "unseen"},
	{"POST " OPENAI "/v1/chat/completions", "openai"},
	{"WS " OPENAI "/v1/responses", "openai"},
	{"WS " OPENAI "/v1/realtime", "openai"},
	{"GET " OPENAI "/v1/responses/resp_1", "free"},
	{"POST " OPENAI "/v1/batches", "unseen"},
	{"WS " OPENAI "/v1/something_new", "unseen"},
	{"WS https://chatgpt.com/backend-api/codex/responses", "openai"},
	{"POST " GEMINI "/v1beta/models/m:streamGenerateContent", "gemini"},
	{"WS " GEMINI "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent",
     "gemini"},
	{"POST " GEMINI "/v1beta/openai/chat/completions", "openai"},
	{"POST " GEMINI "/v1beta/models/m:countTokens", "free"},
	{"POST " GEMINI "/google.ai.generativelanguage.v1.GenerativeService/GenerateContent", "unseen"},
	{"POST " GEMINI "/v1beta/interactions", "gemini"},
	{"POST " GEMINI "/v1beta/models/m:batchGenerateContent", "unseen"},
	{"POST https://cloudcode-pa.googleapis.com/v1internal:generateContent", "gemini"},
	{"POST https://cloudcode-pa.googleapis.com/v1internal:loadCodeAssist", "free"},
	{"POST https://cloudcode-pa.googleapis.com/v1internal:generateChat", "unseen"},
	{"POST " OPENAI "/v1/audio/speech", "unseen"},
	{"POST " OPENAI "/v1/conversations", "free"},
	{"POST https://chatgpt.com/backend-api/codex/realtime/calls", "unseen"},
	{"POST https://openrouter.ai/api/v1/messages", "anthropic"},
	{"POST https://openrouter.ai/api/v1/responses", "openai"},
	{"POST https://example.com/v1/messages", "free"},
	{"tls://example.com", "free"},
};

START_TEST(calls_are_metered_whatever_allows_them)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox("allow: ['*']");

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		struct target target = fixture_target(calls[i].call);
		const char *kind = meter_kind_name(metered_kind_of(&policy->metered, &target));
		ck_assert_msg(strcmp(kind, calls[i].kind) == 0, "%s is %s", calls[i].call, kind);
	}
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, calls_are_metered_whatever_allows_them);
}
