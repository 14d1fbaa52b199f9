#include "broker/swap/foreign.h"

#include "base/arena.h"
#include "base/text/name.h"

enum {
	/*
	 * The longest word allowed beside a placeholder. Schemes and user names fit, real keys do not.
	 */
	LABEL_MAX = 23,
	FILLED_MAX = 16,
};

struct check {
	const struct secret_set *local;
	struct secret_set guarding; /* enough of those secrets to have all their guarded places */
	const struct place *filled[FILLED_MAX];
	size_t filled_count;
};

const struct place *foreign_next_place(struct guarded_places *walk)
{
	for (; walk->secret_index < walk->local->count; walk->secret_index++, walk->place_index = 0) {
		const struct secret_spec *spec = walk->local->items[walk->secret_index].spec;
		size_t index = walk->place_index++;
		if (spec->allows_foreign)
			continue;
		if (index < spec->places.count)
			return &spec->places.items[index];
		index -= spec->places.count;
		if (index < spec->known_places.count)
			return &spec->known_places.items[index];
		if (index == spec->known_places.count && spec->inject)
			return &spec->inject->place;
	}
	return NULL;
}

static bool is_same_list(struct places a, struct places b)
{
	return a.items == b.items && a.count == b.count;
}

/* A quick test for secrets that share their places, as all with the default places do. */
static bool repeats_places(const struct secret_set *secrets, size_t index)
{
	if (index == 0)
		return false;

	const struct secret_spec *a = secrets->items[index - 1].spec, *b = secrets->items[index].spec;
	return is_same_list(a->places, b->places) && is_same_list(a->known_places, b->known_places) &&
	       a->inject == b->inject && a->allows_foreign == b->allows_foreign;
}

/* Each header is compared with each place, so this leaves out secrets that add none. */
static struct secret_set without_repeats(const struct secret_set *secrets, struct arena *arena)
{
	if (secrets->count <= 1)
		return *secrets;

	struct held_secret *kept = ARENA_NEW(arena, struct held_secret, secrets->count);
	size_t count = 0;
	for (size_t i = 0; i < secrets->count; i++)
		if (!repeats_places(secrets, i))
			kept[count++] = secrets->items[i];
	return (struct secret_set){kept, count};
}

/*
 * Whether an origin could take the place `seen` for `place`. Many origins look for a body's
 * parameters in the query too. body/guard.c checks for a query's parameters in the body.
 */
static bool could_be(const struct place *place, const struct place *seen)
{
	bool is_in_body = place->kind == PLACE_FORM || place->kind == PLACE_JSON;

	if (seen->kind == PLACE_HEADER || seen->kind == PLACE_QUERY || seen->kind == PLACE_FORM)
		return (place->kind == seen->kind || (seen->kind == PLACE_QUERY && is_in_body)) &&
		       name_reads_as(seen->name, place_parameter_name(place));
	return seen->kind != PLACE_PATH && places_have((struct places){place, 1}, seen);
}

/* Returns the guarded place that equals `seen`, else the first that it could be, else NULL. */
static const struct place *find_guarded(const struct secret_set *local, const struct place *seen)
{
	const struct place *place, *alike = NULL;

	for (struct guarded_places walk = {.local = local}; (place = foreign_next_place(&walk));) {
		if (!could_be(place, seen))
			continue;
		if (places_have((struct places){place, 1}, seen))
			return place;
		alike = alike ? alike : place;
	}
	return alike;
}

/*
 * Whether Basic credentials could hide a foreign login in front of the placeholder. Lenient base64
 * decoders skip spaces and stop at the padding, and some origins end a password at a colon.
 */
static bool hides_login(const struct secret_set *local, const struct element *element)
{
	struct slice rest = element->text, first;

	if (element->is_basic)
		return slice_cut(&rest, ':', &first) && !secret_set_find(local, first) &&
		       !secret_set_find(local, rest);
	return slice_equal_caseless(element_next_word(&rest, &first), SLICE("Basic")) &&
	       !secret_set_find(local, slice_trim(rest));
}

static bool is_labelled_placeholder(const struct secret_set *local, struct slice word)
{
	struct slice label;

	return slice_cut(&word, '.', &label) && label.length <= LABEL_MAX &&
	       secret_set_find(local, word);
}

/*
 * Whether the text has one of the sandbox's placeholders, and no other word long enough to be a
 * key. A list of WebSocket subprotocols does not need a placeholder.
 */
static bool is_own(const struct secret_set *local, const struct element *element)
{
	bool is_list = element_is_subprotocols(element), has_placeholder = false;
	struct slice text = element->text;

	for (struct slice separator; text.length;) {
		struct slice word = element_next_word(&text, &separator);
		if (secret_set_find(local, word) || (is_list && is_labelled_placeholder(local, word)))
			has_placeholder = true;
		else if (word.length > LABEL_MAX && !slice_has(word, '@'))
			return false;
	}
	return has_placeholder || is_list;
}

/* Some origins also split pairs at a semicolon, and would find a credential inside a value. */
static bool hides_pair(const struct secret_set *local, const struct element *element)
{
	struct place hidden = {.kind = element->place.kind};
	const struct slice parts[] = {element->place.name, element->text};

	if (hidden.kind != PLACE_QUERY && hidden.kind != PLACE_FORM)
		return false;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct slice rest = i == 0 || slice_has(element->raw, ';') ? parts[i] : SLICE(""), pair;
		for (slice_cut(&rest, ';', &pair); rest.length;) {
			slice_cut(&rest, ';', &pair);
			slice_cut(&pair, '=', &hidden.name);
			if (find_guarded(local, &hidden))
				return true;
		}
	}
	return false;
}

/* Some clients send the scheme alone when they have no key. */
static bool is_blank(struct slice text)
{
	return text.length == 0 || slice_is_listed(text, "Bearer Basic token :");
}

bool foreign_is_credential(const struct secret_set *local, struct slice text)
{
	const struct element element = {.place.kind = PLACE_FORM, .text = text};

	return !is_blank(text) && (!is_own(local, &element) || hides_login(local, &element));
}

static enum reason check_element(const struct element *element, void *context)
{
	struct check *check = context;
	const struct place *place = find_guarded(&check->guarding, &element->place);

	if (hides_pair(&check->guarding, element))
		return REASON_FOREIGN_CREDENTIAL;
	if (!place || is_blank(element->text))
		return REASON_NONE;
	for (size_t i = 0; i < check->filled_count; i++)
		if (check->filled[i] == place)
			return REASON_FOREIGN_CREDENTIAL;
	if (check->filled_count == FILLED_MAX || !is_own(check->local, element) ||
	    hides_login(check->local, element))
		return REASON_FOREIGN_CREDENTIAL;
	check->filled[check->filled_count++] = place;
	return REASON_NONE;
}

enum reason foreign_check(const struct secret_set *local, const struct parts *parts)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct check check = {.local = local, .guarding = without_repeats(local, &arena)};

	return local->count ? elements_visit(parts, &check.guarding, check_element, &check)
	                    : REASON_NONE;
}

bool foreign_bars_cookies(const struct secret_set *local)
{
	const struct place cookie = {PLACE_HEADER, SLICE_INIT("Cookie")};
	bool bars = false;

	for (size_t i = 0; i < local->count; i++) {
		const struct secret_spec *spec = local->items[i].spec;
		if (repeats_places(local, i))
			continue;
		if (places_have(spec->places, &cookie) ||
		    (spec->inject && could_be(&spec->inject->place, &cookie)))
			return false;
		bars = bars || !spec->allows_foreign;
	}
	return bars;
}
