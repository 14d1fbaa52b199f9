#include "policy/file/secret/offers.h"

#include "policy/file/overlay.h"
#include "policy/file/secret/fields.h"
#include "policy/file/secret/secrets.h"
#include "policy/file/service/catalogue.h"

enum {
	LENGTH_WIDTH = 4
};

void offer_add(struct buffer *overlay, const struct offer *offer)
{
	SCOPED(buffer_release) struct buffer item = buffer_growing(SIZE_MAX / 2);
	const char *const texts[] = {offer->name, offer->path, offer->digest, offer->to};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_add_counted(&item, slice_of(texts[i]), LENGTH_WIDTH);
	buffer_add_number(&item, offer->adds_secret, 1);
	buffer_add_number(&item, offer->is_used, 1);
	overlay_add(overlay, OVERLAY_OFFER, buffer_slice(&item));
}

static struct offer decode(struct slice item, struct arena *arena)
{
	struct reader reader = reader_of(item);
	struct offer offer;
	const char **texts[] = {&offer.name, &offer.path, &offer.digest, &offer.to};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = arena_copy(arena, reader_counted(&reader, LENGTH_WIDTH)).data;
	offer.to = *offer.to ? offer.to : NULL;
	offer.adds_secret = reader_number(&reader, 1);
	offer.is_used = reader_number(&reader, 1);
	return offer;
}

static const struct node *text_node(struct loader *loader, const char *text)
{
	struct node *node = ARENA_NEW(&loader->scratch, struct node, 1);

	*node = (struct node){.kind = NODE_TEXT, .text = slice_of(text)};
	return node;
}

static bool define(struct loader *loader, const struct offer *offer)
{
	const struct node *name = text_node(loader, offer->name);
	const struct service_spec *service;

	if (!secrets_is_free_variable(name->text))
		return true;
	if (offer->to) {
		struct item *to = ARENA_NEW(&loader->scratch, struct item, 1);
		struct node *keys = ARENA_NEW(&loader->scratch, struct node, 1);

		*to = (struct item){text_node(loader, "to"), text_node(loader, offer->to)};
		*keys = (struct node){.kind = NODE_MAP, .items = to, .count = 1};
		return secrets_add(loader, name, keys);
	}
	if (!catalogue_find_secret(loader, offer->name, false, &service))
		return false;
	if (!service || (!offer->is_used && service_find_secret(service, offer->name)->to.count == 0))
		return true;
	return secrets_add(loader, name, NULL);
}

static bool read_offer(struct loader *loader, const struct node *item, void *into)
{
	struct sandbox_builder *builder = into;
	const struct offer offer = decode(item->text, loader->kept);

	if (!table_get(&loader->secrets, slice_of(offer.name)) && !define(loader, &offer))
		return false;

	/* A reload can give the secret another source. */
	struct secret_spec *secret = table_get(&loader->secrets, slice_of(offer.name));
	if (!secret || (secret->has_own_from && !secret->from.is_dotenv))
		return true;
	secret->has_own_from = true;
	secret->is_file_only = offer.adds_secret;
	secret->from = (struct source_spec){
		SOURCE_FILE,       offer.path,          offer.digest,
		.is_dotenv = true, .is_redacted = true, .root = secret->from.root,
	};
	if (offer.adds_secret)
		shared_list_append(loader, &builder->lists[BUILDER_SECRETS],
		                   (struct shared_list){&(const void *){secret}, 1});
	return true;
}

bool offers_read(struct loader *loader, struct sandbox_builder *builder)
{
	loader->key = "--dotenv";
	return loader_each(loader,
	                   overlay_list(loader->input->overlay, OVERLAY_OFFER, &loader->scratch),
	                   read_offer, builder);
}
