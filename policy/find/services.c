/* Finds and reads the user's own service files. */
#include "base/memory.h"
#include "base/os/file.h"
#include "policy/file/input.h"
#include "policy/find/machine.h"

#include <stdlib.h>
#include <unistd.h>

#define FOLDER_NAME "services.d"
#define SYSTEM_FOLDER "/etc/keymoat/" FOLDER_NAME

static char *user_folder(void)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *home = machine_home();

	if (base && base[0] == '/')
		return memory_format("%s/keymoat/" FOLDER_NAME, base);
	return home ? memory_format("%s/.config/keymoat/" FOLDER_NAME, home) : NULL;
}

char *find_services_folder(const char *config_path)
{
	if (strcmp(config_path, POLICY_NO_FILE) == 0)
		return user_folder();
	return memory_format("%.*s" FOLDER_NAME, (int)(basename(config_path) - config_path),
	                     config_path);
}

/* The usual folders are trusted even as the working folder: a user may be there to edit them. */
static bool is_usual(const char *folder)
{
	SCOPED(memory_release) char *own = user_folder();

	return strcmp(folder, SYSTEM_FOLDER) == 0 || (own && strcmp(folder, own) == 0);
}

static bool add_file(struct buffer *findings, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	const char *name = basename(path), *ending = strrchr(name, '.');

	if (!slice_is_listed(slice_of(ending), ".yaml .yml"))
		return true;
	if (!file_read(path, &text, error))
		return false;
	finding_add(findings,
	            &(struct finding){FINDING_SERVICE, slice_make(name, (size_t)(ending - name)),
	                              buffer_slice(&text), slice_of(path)});
	return true;
}

bool find_services_check(const char *folder, bool (*is_writable)(const char *path),
                         struct error *error)
{
	return is_usual(folder) || !is_writable(folder) ||
	       error_set(error,
	                 "%s is in the working folder or its repository, where an agent could have "
	                 "written it: to use it, add \"services: " FOLDER_NAME
	                 "\" to the configuration",
	                 folder);
}

bool find_services(struct buffer *findings, const char *folder, bool is_named, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char **paths = machine_list(folder, &arena);

	/* If the user cannot enter the home folder, it holds none of their services. */
	if (!paths && !is_named && access(folder, F_OK) != 0)
		return true;
	if (!paths)
		return error_set_errno(error, "cannot read the services in %s", folder);
	if (!is_named && !find_services_check(folder, machine_is_in_working_folder, error))
		return false;
	for (; *paths; paths++)
		if (!add_file(findings, *paths, error))
			return false;
	return true;
}
