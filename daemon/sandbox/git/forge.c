#include "daemon/sandbox/git/forge.h"

const struct forge forges[] = {
	{"github.com", "github.com", "22"},       {"ssh.github.com", "github.com", "443"},
	{"gitlab.com", "gitlab.com", "22"},       {"altssh.gitlab.com", "gitlab.com", "443"},
	{"bitbucket.org", "bitbucket.org", "22"}, {"codeberg.org", "codeberg.org", "22"},
	{"hf.co", "huggingface.co", "22"},        {0},
};

struct slice forge_host_of(struct slice url)
{
	size_t scheme = slice_find(url, SLICE("://"));
	struct slice authority, host;

	if (scheme < url.length)
		url = slice_skip(url, scheme + strlen("://"));
	slice_cut(&url, '/', &authority);
	while (slice_has(authority, '@'))
		slice_cut(&authority, '@', &host);
	slice_cut(&authority, ':', &host);
	for (const struct forge *forge = forges; forge->ssh; forge++)
		if (slice_equal_caseless(host, slice_of(forge->ssh)))
			return slice_of(forge->https);
	return host;
}
