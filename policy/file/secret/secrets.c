#include "policy/file/secret/secrets.h"

#include "policy/file/overlay.h"
#include "policy/file/secret/credentials.h"
#include "policy/file/secret/fields.h"
#include "policy/file/secret/sources.h"
#include "policy/file/service/catalogue.h"
#include "policy/secrets/aws.h"

static bool read_to(struct loader *loader, const struct node *value, void *into)
{
	struct secret_spec *secret = into;

	secret->has_own_to = true;
	return loader_rules(loader, value, RULE_SECRET, &secret->to);
}

static bool read_in(struct loader *loader, const struct node *value, void *into)
{
	struct secret_spec *secret = into;

	secret->has_own_in = true;
	return secrets_read_places(loader, value, &secret->places);
}

static bool read_inject(struct loader *loader, const struct node *value, void *into)
{
	struct injection *inject = ARENA_NEW(loader->kept, struct injection, 1);
	struct slice text = arena_copy(loader->kept, value->text), name;

	slice_cut(&text, ':', &name);
	text = slice_trim(text);
	size_t mark = slice_find(text, SLICE("{}"));
	inject->before = slice_head(text, mark);
	inject->after = slice_skip(text, mark + 2);
	bool is_plain =
		mark < text.length && slice_find(inject->after, SLICE("{}")) == inject->after.length;
	for (size_t i = 0; i < text.length; i++)
		is_plain = is_plain && text.data[i] >= ' ' && text.data[i] <= '~';
	if (!is_plain || !slice_is_token(name))
		return loader_fail(loader, value,
		                   "inject is a header in quotes, with {} once for the value, as in "
		                   "\"Authorization: Bearer {}\"");
	((struct secret_spec *)into)->inject = inject;
	return place_parse(slice_of(arena_format(loader->kept, "header:%.*s", SLICE_ARGS(name))),
	                   &inject->place, loader->error) ||
	       loader_place(loader, value);
}

static bool read_foreign(struct loader *loader, const struct node *value, void *into)
{
	((struct secret_spec *)into)->allows_foreign = slice_equal(value->text, SLICE("allow"));
	return slice_equal(value->text, SLICE("allow")) || slice_equal(value->text, SLICE("refuse")) ||
	       loader_fail(loader, value, "foreign is allow or refuse");
}

bool secrets_add(struct loader *loader, const struct node *name, const struct node *keys)
{
	static const struct key known_keys[] = {
		{"from", read_secret_source}, {"to", read_to},           {"in", read_in},
		{"inject", read_inject},      {"foreign", read_foreign}, {0},
	};
	struct secret_spec *secret = &loader->secret_room[loader->policy->secret_count];

	secret->index = loader->policy->secret_count++;
	secret->name = secret->from.name = loader_keep(loader, name);
	secret->source = loader_source(loader, name);
	secret->places = secrets_default_places();
	table_put(&loader->secrets, slice_of(secret->name), secret);
	if ((keys && !loader_keys(loader, keys, known_keys, secret)) ||
	    !credentials_complete(loader, secret))
		return false;
	if (aws_part_of(secret->name) != AWS_PART_COUNT && (secret->has_own_in || secret->inject))
		return loader_fail(loader, name, "%s only signs, so it takes neither in nor inject",
		                   secret->name);
	return secret->to ||
	       loader_fail(loader, name, "the secret %s needs \"to\": the hosts that may receive it",
	                   secret->name);
}

/* Adds the names under the key `secrets` of `section`, which may be a list or a map. */
static void add_names(struct table *names, const struct node *section)
{
	const struct node *secrets = section ? node_get(section, "secrets") : NULL;

	if (secrets && secrets->kind == NODE_TEXT)
		table_put(names, secrets->text, names);
	for (size_t i = 0; secrets && i < secrets->count; i++) {
		const struct item *item = &secrets->items[i];
		table_put(names, (item->key ? item->key : item->value)->text, names);
	}
}

static size_t count_names(const struct loader *loader, const struct node *root)
{
	SCOPED(table_release) struct table names = {0};
	const struct node *sandboxes = node_get(root, "sandboxes");

	add_names(&names, root);
	add_names(&names, loader->project);
	for (size_t i = 0; sandboxes && i < sandboxes->count; i++)
		add_names(&names, sandboxes->items[i].value);
	return names.count;
}

void secrets_begin(struct loader *loader, const struct node *root)
{
	size_t count = count_names(loader, root) +
	               overlay_list(loader->input->overlay, OVERLAY_SECRET, &loader->scratch)->count +
	               overlay_list(loader->input->overlay, OVERLAY_OFFER, &loader->scratch)->count;

	loader->policy->secrets = loader->secret_room =
		ARENA_NEW(loader->kept, struct secret_spec, count);
}

bool read_secrets(struct loader *loader, const struct node *value, void *into)
{
	(void)into;
	if (!loader_expect_map(loader, value))
		return false;
	for (size_t i = 0; i < value->count; i++) {
		const struct item *item = &value->items[i];
		loader->key = item->key->text.data;
		if (secrets_check_name(loader, item->key) && secrets_add(loader, item->key, item->value))
			continue;
		if (!loader_recover(loader))
			return false;

		/* No sandbox holds a secret without `to`, so it causes no further error. */
		struct secret_spec *wrong = table_get(&loader->secrets, item->key->text);
		if (wrong)
			wrong->to = NULL;
	}
	return true;
}

bool secrets_add_known(struct loader *loader, const struct node *name, void *into)
{
	const struct service_spec *service = NULL;

	(void)into;
	if (table_get(&loader->secrets, name->text))
		return true;
	if (!secrets_check_name(loader, name) ||
	    !catalogue_find_secret(loader, name->text.data, false, &service))
		return false;
	return !service || secrets_add(loader, name, NULL);
}
