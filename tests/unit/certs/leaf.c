#include "certs/leaf.h"
#include "base/os/clock.h"
#include "certs/authority.h"
#include "certs/x509.h"
#include "tests/unit/scratch.h"

#include <openssl/x509v3.h>

#define BORN INT64_C(1800000000000)

DEFINE_RELEASE(store_release, X509_STORE, X509_STORE_free)
DEFINE_RELEASE(check_release, X509_STORE_CTX, X509_STORE_CTX_free)

static struct authority *authority;
static struct leaf_mint *mint;
static struct leaf_span span;
static struct error error;

static void set_up(void)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(4096);
	SCOPED(buffer_release) struct buffer pem = buffer_growing(4096);

	ck_assert(authority_make_key(&key, &error));
	ck_assert(authority_make_certificate(&pem, buffer_slice(&key), BORN, &error));
	ck_assert_ptr_nonnull(authority =
	                          authority_load(buffer_slice(&pem), buffer_slice(&key), &error));
	ck_assert_ptr_nonnull(mint = leaf_mint_new(authority, &error));
}

static void tear_down(void)
{
	leaf_mint_free(mint);
	authority_free(authority);
}

/* Returns NULL if no leaf is issued. */
static X509 *issue(const char *name, int64_t now)
{
	SCOPED(buffer_release) struct buffer der = buffer_growing(4096);
	struct host host;

	ck_assert(host_parse(slice_of(name), &host));
	if (!leaf_mint_issue(mint, &host, now, &der, &span, &error))
		return NULL;

	const uint8_t *cursor = (const uint8_t *)buffer_slice(&der).data;
	return d2i_X509(NULL, &cursor, (long)buffer_length(&der));
}

/* Returns the result of verifying the leaf as a strict client whose clock shows `now`. */
static int verify(X509 *leaf, const char *name, int64_t now)
{
	SCOPED(store_release) X509_STORE *store = X509_STORE_new();
	SCOPED(check_release) X509_STORE_CTX *check = X509_STORE_CTX_new();

	ck_assert_ptr_nonnull(leaf);
	X509_STORE_add_cert(store, authority->certificate);
	X509_STORE_CTX_init(check, store, leaf, NULL);
	X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_SERVER);

	X509_VERIFY_PARAM *settings = X509_STORE_CTX_get0_param(check);
	X509_VERIFY_PARAM_set_flags(settings, X509_V_FLAG_X509_STRICT | X509_V_FLAG_CHECK_SS_SIGNATURE);
	X509_VERIFY_PARAM_set_hostflags(settings, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	X509_VERIFY_PARAM_set_auth_level(settings, 2);
	X509_VERIFY_PARAM_set_time(settings, now / SECOND);
	if (!X509_VERIFY_PARAM_set1_ip_asc(settings, name))
		X509_VERIFY_PARAM_set1_host(settings, name, 0);
	X509_verify_cert(check);
	return X509_STORE_CTX_get_error(check);
}

#define TEN "abcdefghij"
#define FIFTY TEN TEN TEN TEN TEN

static const struct {
	const char *host, *checked;
} names[] = {
	{"api.example.com", "api.example.com"},
	{FIFTY ".abcde.example", FIFTY ".abcde.example"},
	{FIFTY ".abcdef.example", FIFTY ".abcdef.example"},
	{FIFTY ".sixteen-letters0.example", FIFTY ".sixteen-letters0.example"},
	{"under_score.example", "under_score.example"},
	{"203.0.113.7", "203.0.113.7"},
	{"[2001:db8::1]", "2001:db8::1"},
};

START_TEST(a_leaf_passes_strict_checks_for_its_name_alone)
{
	SCOPED(x509_release) X509 *earlier = issue("earlier.example", BORN);
	SCOPED(x509_release) X509 *leaf = issue(names[_i].host, BORN);

	ck_assert_int_eq(verify(leaf, names[_i].checked, BORN), X509_V_OK);
	ck_assert_int_eq(verify(leaf, "earlier.example", BORN), X509_V_ERR_HOSTNAME_MISMATCH);
	ck_assert_int_ne(
		ASN1_INTEGER_cmp(X509_get0_serialNumber(leaf), X509_get0_serialNumber(earlier)), 0);
	ck_assert_int_eq(X509_check_ca(leaf), 0);
}
END_TEST

START_TEST(a_client_whose_clock_differs_accepts_the_whole_span)
{
	SCOPED(x509_release) X509 *leaf = issue("a.example", BORN);

	ck_assert(span.from <= BORN && BORN + DAY < span.until);
	ck_assert_int_eq(verify(leaf, "a.example", span.from - DAY), X509_V_OK);
	ck_assert_int_eq(verify(leaf, "a.example", span.until + DAY), X509_V_OK);
	ck_assert_int_eq(verify(leaf, "a.example", BORN + 190 * DAY), X509_V_ERR_CERT_HAS_EXPIRED);

	SCOPED(x509_release) X509 *later = issue("a.example", BORN + 190 * DAY);
	ck_assert_int_eq(verify(later, "a.example", BORN + 190 * DAY), X509_V_OK);
}
END_TEST

START_TEST(leaves_stay_inside_the_dates_of_the_authority)
{
	SCOPED(x509_release) X509 *first = issue("a.example", authority->from);
	SCOPED(x509_release) X509 *last = issue("a.example", authority->until - SECOND);
	const X509 *ca = authority->certificate;

	ck_assert_int_eq(ASN1_TIME_compare(X509_get0_notBefore(first), X509_get0_notBefore(ca)), 0);
	ck_assert_int_eq(ASN1_TIME_compare(X509_get0_notAfter(last), X509_get0_notAfter(ca)), 0);
	ck_assert_int_eq(span.until, authority->until);
	ck_assert_ptr_null(issue("a.example", authority->from - 1));
	ck_assert_ptr_null(issue("a.example", authority->until));
	assert_contains(error.text, "the CA is not valid now");
}
END_TEST

START_TEST(the_exported_key_is_that_of_the_leaves)
{
	SCOPED(x509_release) X509 *leaf = issue("a.example", BORN);
	SCOPED(buffer_release) struct buffer der = buffer_growing(4096);

	ck_assert(leaf_mint_export_key(mint, &der) && der.sensitive);

	const uint8_t *cursor = (const uint8_t *)buffer_slice(&der).data;
	SCOPED(key_release)
	EVP_PKEY *key = d2i_AutoPrivateKey(NULL, &cursor, (long)buffer_length(&der));
	ck_assert_int_eq(X509_check_private_key(leaf, key), 1);
	ck_assert_int_eq(EVP_PKEY_eq(key, authority->key), 0);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	unit_add_rows(tests, a_leaf_passes_strict_checks_for_its_name_alone, names);
	tcase_add_test(tests, a_client_whose_clock_differs_accepts_the_whole_span);
	tcase_add_test(tests, leaves_stay_inside_the_dates_of_the_authority);
	tcase_add_test(tests, the_exported_key_is_that_of_the_leaves);
}
