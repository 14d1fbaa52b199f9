#include "daemon/sandbox/netns/netns_links.h"

#include "daemon/sandbox/netns/netlink.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>

union request {
	struct nlmsghdr header;
	char room[256];
};

struct interface {
	const char *name, *kind;
	bool leads_elsewhere; /* its peer or parent is in another namespace */
};

/* Loading a tunnel module creates one of these in every namespace. They lead nowhere. */
static const struct {
	const char *name, *kind;
} fallback_tunnels[] = {
	{"erspan0", "erspan"}, {"gre0", "gre"},       {"gretap0", "gretap"},
	{"ip6_vti0", "vti6"},  {"ip6gre0", "ip6gre"}, {"ip6tnl0", "ip6tnl"},
	{"ip_vti0", "vti"},    {"sit0", "sit"},       {"tunl0", "ipip"},
};

/* Returns the request's fixed-size header, zeroed. */
static void *request_begin(union request *request, uint16_t type, uint16_t flags, size_t size)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(request->room);

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	return mnl_nlmsg_put_extra_header(header, size);
}

static bool request_send(const union request *request, mnl_cb_t each, void *context)
{
	return netlink_exchange(NETLINK_ROUTE, slice_make(request, request->header.nlmsg_len), each,
	                        context);
}

static int read_kind(const struct nlattr *attribute, void *interface)
{
	if (mnl_attr_get_type(attribute) == IFLA_INFO_KIND)
		((struct interface *)interface)->kind = mnl_attr_get_str(attribute);
	return MNL_CB_OK;
}

static int read_attribute(const struct nlattr *attribute, void *context)
{
	struct interface *interface = context;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type == IFLA_IFNAME)
		interface->name = mnl_attr_get_str(attribute);
	if (type == IFLA_LINK_NETNSID)
		interface->leads_elsewhere = true;
	return type == IFLA_LINKINFO ? mnl_attr_parse_nested(attribute, read_kind, interface)
	                             : MNL_CB_OK;
}

static bool is_inert(const struct interface *interface)
{
	for (size_t i = 0; i < COUNT_OF(fallback_tunnels); i++)
		if (strcmp(interface->name, fallback_tunnels[i].name) == 0 &&
		    strcmp(interface->kind, fallback_tunnels[i].kind) == 0)
			return !interface->leads_elsewhere;
	return false;
}

static int judge_interface(const struct nlmsghdr *answer, void *refusal)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(answer);
	struct interface interface = {.name = "", .kind = ""};

	if (mnl_attr_parse(answer, sizeof *link, read_attribute, &interface) == MNL_CB_OK &&
	    (link->ifi_index == LOOPBACK_INDEX || is_inert(&interface)))
		return MNL_CB_OK;
	error_write(refusal,
	            "it has another way out, the interface %s; a container needs `--network none`",
	            interface.name);
	return MNL_CB_ERROR;
}

bool links_check_closed(struct error *error)
{
	union request request = {0};
	struct error refusal = {0};

	request_begin(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
	if (request_send(&request, judge_interface, &refusal))
		return true;
	return refusal.text[0] ? error_set(error, "%s", refusal.text)
	                       : error_set_errno(error, "cannot list the interfaces");
}

/* Asked for IPv4 with AI_ADDRCONFIG, glibc resolves nothing if 127.0.0.1 is the only address. */
static bool add_second_address(void)
{
	union request request = {0};
	struct ifaddrmsg *address = request_begin(
		&request, RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE, sizeof *address);

	*address = (struct ifaddrmsg){
		.ifa_family = AF_INET,
		.ifa_prefixlen = 8,
		.ifa_scope = RT_SCOPE_HOST,
		.ifa_index = LOOPBACK_INDEX,
	};
	mnl_attr_put_u32(&request.header, IFA_LOCAL, htonl(INADDR_LOOPBACK + 1));
	return request_send(&request, NULL, NULL);
}

bool links_raise_loopback(struct error *error)
{
	union request request = {0};
	struct ifinfomsg *link = request_begin(&request, RTM_SETLINK, NLM_F_ACK, sizeof *link);

	*link =
		(struct ifinfomsg){.ifi_index = LOOPBACK_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
	return (request_send(&request, NULL, NULL) && add_second_address()) ||
	       error_set_errno(error, "cannot bring lo up");
}

/* Does the same as `ip route replace local default dev lo src 127.0.0.1`. */
bool links_route_all_to_loopback(struct error *error)
{
	union request request = {0};
	struct rtmsg *route = request_begin(&request, RTM_NEWROUTE,
	                                    NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE, sizeof *route);

	*route = (struct rtmsg){
		.rtm_family = AF_INET,
		.rtm_table = RT_TABLE_LOCAL,
		.rtm_protocol = RTPROT_STATIC,
		.rtm_scope = RT_SCOPE_HOST,
		.rtm_type = RTN_LOCAL,
	};
	mnl_attr_put_u32(&request.header, RTA_OIF, LOOPBACK_INDEX);
	mnl_attr_put_u32(&request.header, RTA_PREFSRC, htonl(INADDR_LOOPBACK));
	return request_send(&request, NULL, NULL) ||
	       error_set_errno(error, "cannot add the default route");
}
