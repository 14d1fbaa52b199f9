#include "base/os/clock.h"
#include "certs/authority.h"
#include "certs/bundle.h"
#include "certs/x509.h"
#include "tests/unit/scratch.h"

#include <openssl/pem.h>
#include <sys/stat.h>

static const struct upstream_spec nothing;
static const struct upstream_spec extra = {.ca_paths = (const char *[]){"extra"}, .ca_count = 1};
static struct buffer roots;
static struct error error;
static X509 *private_root;
static char *system_pem, *private_pem;

static X509 *make_root(const char *organization)
{
	SCOPED(key_release) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
	X509 *root = X509_new();

	ck_assert(x509_set_subject(root, organization, SLICE("root")) &&
	          X509_set_issuer_name(root, X509_get_subject_name(root)) &&
	          x509_renew(root, clock_wall(), clock_wall() + DAY) && X509_set_pubkey(root, key) &&
	          X509_sign(root, key, EVP_sha256()));
	return root;
}

static char *pem_of(X509 *certificate)
{
	SCOPED(bio_release) BIO *bio = bio_writing();

	ck_assert(PEM_write_bio_X509(bio, certificate));
	return slice_duplicate(bio_written(bio));
}

static void set_up(void)
{
	SCOPED(x509_release) X509 *system_root = make_root("public");

	private_root = make_root("private");
	system_pem = pem_of(system_root);
	private_pem = pem_of(private_root);
	roots = buffer_growing(TRUST_PEM_MAX);
	scratch_write("system", slice_of(system_pem));
	setenv("SSL_CERT_FILE", "system", 1);
}

static void assert_both_roots(void)
{
	SCOPED(memory_release) char *both = memory_format("%s%s", system_pem, private_pem);

	ck_assert_str_eq(buffer_text(&roots), both);
}

enum form {
	AS_PEM,
	AS_DER,
	AS_CRLF,
	AS_UTF16,
	AS_TRUSTED,
	AMONG_OTHER_TEXT,
	FORM_COUNT
};

static void write_form(BIO *file, enum form form)
{
	SCOPED(key_release) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");

	if (form == AS_DER) {
		i2d_X509_bio(file, private_root);
		return;
	}
	if (form == AS_TRUSTED) {
		X509_add1_trust_object(private_root, OBJ_nid2obj(NID_server_auth));
		PEM_write_bio_X509_AUX(file, private_root);
		return;
	}
	if (form == AMONG_OTHER_TEXT) {
		BIO_puts(file, "subject=private\n");
		PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
	}
	BIO_puts(file, form == AS_UTF16 ? "\xff\xfe" : form == AS_CRLF ? "\xef\xbb\xbf" : "");
	for (const char *c = private_pem; *c; c++) {
		if (form == AS_CRLF && *c == '\n')
			BIO_puts(file, "\r");
		BIO_write(file, (char[]){*c, 0}, form == AS_UTF16 ? 2 : 1);
	}
}

START_TEST(upstream_roots_add_to_those_of_the_system)
{
	SCOPED(bio_release) BIO *file = bio_writing();

	write_form(file, (enum form)_i);
	scratch_write("extra", bio_written(file));
	ck_assert_msg(trust_gather(&roots, &extra, &error), "%s", error.text);
	assert_both_roots();
}
END_TEST

static const struct {
	const char *contents, *cause;
} faults[] = {
	{NULL, "upstream.ca: cannot read extra"},
	{"", "extra holds no certificate"},
	{"hello\n", "extra holds no certificate"},
	{"-----BEGIN CERTIFICATE-----\nAAAA\n", "extra holds a damaged certificate"},
	{"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", "damaged certificate"},
};

START_TEST(a_bad_upstream_file_is_named)
{
	if (faults[_i].contents)
		scratch_write("extra", slice_of(faults[_i].contents));
	ck_assert(!trust_gather(&roots, &extra, &error));
	assert_contains(error.text, faults[_i].cause);
}
END_TEST

START_TEST(a_distrusted_root_is_left_out)
{
	SCOPED(bio_release) BIO *file = bio_writing();

	X509_add1_reject_object(private_root, OBJ_nid2obj(NID_server_auth));
	PEM_write_bio_X509_AUX(file, private_root);
	BIO_puts(file, system_pem);
	scratch_write("system", bio_written(file));
	ck_assert(trust_gather(&roots, &nothing, &error));
	ck_assert_str_eq(buffer_text(&roots), system_pem);
}
END_TEST

START_TEST(the_own_authority_is_never_a_root_for_origins)
{
	SCOPED(state_release) struct state *state = state_open("state", &error);
	SCOPED(memory_release) char *own = scratch_read("state/ca.pem");
	SCOPED(memory_release) char *installed = memory_format("%s%s", own, system_pem);
	SCOPED(memory_release) char *listed = memory_format("%s%s", private_pem, own);

	scratch_write("system", slice_of(installed));
	scratch_write("extra", slice_of(listed));
	ck_assert(bundle_refresh(state, &extra, &roots, &error));
	assert_both_roots();

	/* As in a shell that has evaluated `keymoat env`. */
	setenv("SSL_CERT_FILE", "state/bundle.pem", 1);
	buffer_release(&roots);
	ck_assert(trust_gather(&roots, &nothing, &error));
	ck_assert(!strstr(buffer_text(&roots), own) && !strstr(buffer_text(&roots), private_pem));
}
END_TEST

static struct stat refresh(const struct state *state, const struct upstream_spec *upstream)
{
	struct stat status;

	ck_assert(bundle_refresh(state, upstream, &roots, &error));
	ck_assert_int_eq(stat("state/bundle.pem", &status), 0);
	return status;
}

START_TEST(the_bundle_is_public_and_rewritten_only_when_it_differs)
{
	umask(077);
	SCOPED(state_release) struct state *state = state_open("state", &error);
	struct stat first = refresh(state, &nothing);

	ck_assert_uint_eq(first.st_mode & ALLPERMS, 0644);
	ck_assert_uint_eq(refresh(state, &nothing).st_ino, first.st_ino);
	scratch_write("extra", slice_of(private_pem));
	refresh(state, &extra);

	SCOPED(memory_release) char *own = scratch_read("state/ca.pem");
	SCOPED(memory_release) char *bundle = scratch_read("state/bundle.pem");
	SCOPED(memory_release) char *all = memory_format("%s%s%s", system_pem, private_pem, own);
	ck_assert_str_eq(bundle, all);
}
END_TEST

START_TEST(the_store_passes_over_a_root_that_does_not_decode)
{
	buffer_add_text(&roots, system_pem);
	x509_format_der(&roots, SLICE("no certificate"));
	buffer_add_text(&roots, private_pem);

	X509_STORE *store = trust_store_new(buffer_slice(&roots));
	ck_assert_int_eq(sk_X509_OBJECT_num(X509_STORE_get0_objects(store)), 2);
	X509_STORE_free(store);
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_loop_test(tests, upstream_roots_add_to_those_of_the_system, 0, FORM_COUNT);
	unit_add_rows(tests, a_bad_upstream_file_is_named, faults);
	tcase_add_test(tests, a_distrusted_root_is_left_out);
	tcase_add_test(tests, the_own_authority_is_never_a_root_for_origins);
	tcase_add_test(tests, the_bundle_is_public_and_rewritten_only_when_it_differs);
	tcase_add_test(tests, the_store_passes_over_a_root_that_does_not_decode);
}
