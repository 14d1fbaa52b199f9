/* Finds a login on this machine for a secret whose variable is not set. */
#include "policy/find/machine.h"

#include <stdlib.h>
#include <unistd.h>

static const char *find_file(const char *text, struct arena *arena)
{
	const char *rest = strchr(text, '/'), *folder = "";

	if (text[0] == '~')
		folder = machine_home();
	else if (text[0] == '$')
		folder = getenv(arena_format(arena, "%.*s", (int)(rest - text) - 1, text + 1));
	if (!folder || (text[0] != '/' && folder[0] != '/'))
		return NULL;

	const char *path = arena_format(arena, "%s%s", folder, rest);
	return access(path, F_OK) == 0 ? path : NULL;
}

/* The program runs outside the sandbox, so neither it nor its link may be where an agent writes. */
static const char *find_program(const char *name, struct arena *arena)
{
	const char *path = machine_find_program(name, arena);

	return path && !machine_is_in_project(path) ? path : NULL;
}

/* Only npm's settings say which host a token is for, so no other login goes to a mirror. */
static const char *find_source(const struct login_source *source, const char *mirror,
                               struct arena *arena, const char **key)
{
	if (source->kind == LOGIN_FROM_NPM)
		return mirror ? find_npm_token(mirror, arena, key) : NULL;
	if (mirror)
		return NULL;
	return source->kind == LOGIN_FROM_FILE ? find_file(source->text, arena)
	                                       : find_program(source->command.words[0], arena);
}

void find_login(struct buffer *findings, const char *secret, const struct login *login,
                const char *mirror)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer value = buffer_growing(SIZE_MAX / 2);
	const char *place = NULL, *key = "";
	size_t tried = 0;

	while (!place && tried < login->source_count)
		place = find_source(&login->sources[tried++], mirror, &arena, &key);
	if (!place)
		return;
	buffer_add_number(&value, tried - 1, 1);
	buffer_add_text(&value, key);
	finding_add(findings, &(struct finding){FINDING_LOGIN, slice_of(secret), buffer_slice(&value),
	                                        slice_of(place)});
}
