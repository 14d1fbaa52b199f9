#include "daemon/sandbox/probe/exposure.h"

#include "tests/unit/unit.h"

#define FORTY "madeUpmadeUpmadeUpmadeUpmadeUpmadeUp0123"

static const struct {
	const char *name, *value, *kind;
} variables[] = {
	{"A", "sk-ant-" FORTY, "an Anthropic key"},
	{"A", "ghp_" FORTY, "a GitHub token"},
	{"A", "postgres://app:made-up@db.example/main", "a URL with a password"},
	{"A", "-----BEGIN PRIVATE KEY-----", "a private key"},
	{"crm_token", FORTY, "a secret, by its name"},
	{"AWS_SECRET_ACCESS_KEY", "/" FORTY, "a secret, by its name"},
	{"API_KEY", "keymoat_" FORTY "x", "a secret, by its name"},
	{"API_KEY", "keymoat_" FORTY, NULL},
	{"HTTPS_PROXY", "http://coder:kmt_" FORTY "@127.0.0.1:3128", NULL},
	{"A", "https://a.example:8443/user:x@y", NULL},
	{"A", "sk-short", NULL},
	{"GPG_KEY", FORTY, NULL},
	{"APP_CREDENTIALS", "/etc/app/credentials.json", NULL},
	{"TOKEN", "", NULL},
};

START_TEST(a_variable_is_judged)
{
	const char *kind =
		exposure_of_variable(slice_of(variables[_i].name), slice_of(variables[_i].value));

	ck_assert_pstr_eq(kind, variables[_i].kind);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_variable_is_judged, variables);
}
