#include "certs/java.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "certs/bundle.h"
#include "certs/x509.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

/*
 * Java ignores a certificate without this attribute, which lists the uses that it is trusted for.
 */
#define TRUSTED_KEY_USAGE "2.16.840.1.113894.746875.1.1"

enum {
	STORE_MAX = 4 * TRUST_PEM_MAX,
	NO_ENCRYPTION = -1,
};

typedef STACK_OF(PKCS12_SAFEBAG) bag_list;
typedef STACK_OF(PKCS7) safe_list;

static void bags_free(bag_list *bags)
{
	sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
}

static void safes_free(safe_list *safes)
{
	sk_PKCS7_pop_free(safes, PKCS7_free);
}

DEFINE_RELEASE(bags_release, bag_list, bags_free)
DEFINE_RELEASE(safes_release, safe_list, safes_free)
DEFINE_RELEASE(pkcs12_release, PKCS12, PKCS12_free)

/* Every alias starts with a hash of the bundle, which shows whether a store is up to date. */
static char *alias_prefix(struct slice bundle)
{
	static const uint64_t fixed_key[2] = {0};

	return memory_format("keymoat-1-%016" PRIx64 "-", hash_keyed(fixed_key, bundle));
}

static bool is_current(const char *path, const char *prefix)
{
	SCOPED(buffer_release) struct buffer store = buffer_growing(STORE_MAX);
	SCOPED(buffer_release) struct buffer wide = buffer_growing(STORE_MAX);
	struct error unreadable;

	/* An alias is a BMPString. */
	for (const char *letter = prefix; *letter; letter++)
		buffer_add_number(&wide, (uint8_t)*letter, 2);
	return file_read(path, &store, &unreadable) &&
	       slice_find(buffer_slice(&store), buffer_slice(&wide)) < buffer_length(&store);
}

static bool add_trusted(bag_list **bags, X509 *certificate, const char *prefix)
{
	SCOPED(memory_release)
	char *alias = memory_format("%s%d", prefix, sk_PKCS12_SAFEBAG_num(*bags));
	PKCS12_SAFEBAG *bag = PKCS12_add_cert(bags, certificate);
	const void *usage = OBJ_nid2obj(NID_anyExtendedKeyUsage);

	return bag && PKCS12_add_friendlyname_asc(bag, alias, -1) &&
	       PKCS12_add1_attr_by_txt(bag, TRUSTED_KEY_USAGE, V_ASN1_OBJECT, usage, -1);
}

/* The store has no MAC or encryption, so Java reads it with any password or none. */
static bool encode(BIO *out, struct slice bundle, const char *prefix)
{
	SCOPED(bio_release) BIO *pem = bio_reading(bundle);
	SCOPED(bags_release) bag_list *bags = memory_require(sk_PKCS12_SAFEBAG_new_null());
	SCOPED(safes_release) safe_list *safes = NULL;

	for (int left = BIO_pending(pem), before = 0; left > 0 && left != before;) {
		SCOPED(x509_release) X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, NULL);

		/* Skip a certificate that does not decode, or Java would refuse the whole store. */
		if (certificate && !add_trusted(&bags, certificate, prefix))
			return false;
		before = left;
		left = BIO_pending(pem);
	}
	ERR_clear_error();
	if (!PKCS12_add_safe(&safes, bags, NO_ENCRYPTION, 0, NULL))
		return false;

	SCOPED(pkcs12_release) PKCS12 *store = PKCS12_add_safes(safes, 0);
	return store && i2d_PKCS12_bio(out, store);
}

bool java_store_refresh(const char *state, struct error *error)
{
	SCOPED(memory_release) char *source = memory_format("%s/" STATE_BUNDLE_FILE, state);
	SCOPED(memory_release) char *path = memory_format("%s/" JAVA_STORE_FILE, state);
	SCOPED(buffer_release) struct buffer bundle = buffer_growing(STORE_MAX);

	if (!file_read(source, &bundle, error))
		return false;

	SCOPED(memory_release) char *prefix = alias_prefix(buffer_slice(&bundle));
	if (is_current(path, prefix))
		return true;

	SCOPED(bio_release) BIO *store = bio_writing();
	if (!encode(store, buffer_slice(&bundle), prefix))
		return x509_fail(error, "cannot make a trust store for Java");
	return file_replace(path, bio_written(store), 0644, error);
}
