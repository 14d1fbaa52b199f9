/*
 * There are three tables. The bridge or netdev table ties each address to its port, the arp table
 * protects the host's neighbour table, and the inet table redirects and filters packets.
 *
 * Bridge rules can ask which bridge a port belongs to only on kernels with NFT_BRIDGE_META. So the
 * first table marks the frames from listed ports, and the other two drop unmarked traffic from the
 * bridge.
 */
#include "daemon/sandbox/firewall/ruleset.h"

#include "policy/sandboxes/dynamic_sandbox.h"

#define MARK "0x6b6d6f61"

/*
 * A frame for a reserved group address (IEEE 802.1D) skips the bridge's prerouting hook, and on
 * some kernels its input hook too. It reaches the host as if the port were on no bridge. IP and ARP
 * never legitimately use these addresses, and a rule cannot ask which ports belong to this bridge,
 * so such packets are dropped on every interface.
 */
#define TO_RESERVED_GROUP "ether daddr & ff:ff:ff:ff:ff:f0 == 01:80:c2:00:00:00"

/* In these texts, $ stands for the interface's name. */
static const char bridge_chains[] = "	chain prerouting {\n"
									"		type filter hook prerouting priority -300;\n"
									"		iifname vmap @senders\n"
									"	}\n"
									"	chain input {\n"
									"		type filter hook input priority -300;\n"
									"		" TO_RESERVED_GROUP " iifname @ports drop\n"
									"	}\n"
									"	chain forward {\n"
									"		type filter hook forward priority -300;\n"
									"		iifname @ports drop\n"
									"		oifname @ports drop\n"
									"	}\n"
									"	chain output {\n"
									"		type filter hook output priority -300;\n"
									"		oifname . ip daddr @guests accept\n"
									"		oifname . arp daddr ip @guests accept\n"
									"		oifname @ports drop\n"
									"		ip daddr @addresses drop\n"
									"		arp daddr ip @addresses drop\n"
									"	}\n";

static const char isolation_chains[] = "	chain isolate {\n"
									   "		type filter hook prerouting priority -310;\n"
									   "		meta ibrname \"$\" iifname != @ports drop\n"
									   "	}\n";

static const char tap_chains[] = "	chain ingress {\n"
								 "		type filter hook ingress device \"$\" priority -300;\n"
								 "		ether type { ip, arp } accept\n"
								 "		drop\n"
								 "	}\n";

static const char arp_chains[] = "	chain input {\n"
								 "		type filter hook input priority -300;\n"
								 "		iifname \"$\" jump screen\n"
								 "	}\n";

/* Priority -450 runs before fragments are reassembled, and -150 before other tables' NAT. */
static const char packet_chains[] =
	"	chain prerouting {\n"
	"		type filter hook prerouting priority -450;\n"
	"		iifname \"$\" jump screen\n"
	"	}\n"
	"	chain steer {\n"
	"		type nat hook prerouting priority -150;\n"
	"		iifname \"$\" ip saddr vmap @steering\n"
	"	}\n"
	"	chain input {\n"
	"		type filter hook input priority -150;\n"
	"		iifname \"$\" ip saddr vmap @admission\n"
	"		iifname \"$\" drop\n"
	"	}\n"
	"	chain forward {\n"
	"		type filter hook forward priority -150;\n"
	"		iifname \"$\" drop\n"
	"		oifname \"$\" drop\n"
	"	}\n"
	"	chain output {\n"
	"		type filter hook output priority -150;\n"
	"		oifname \"$\" ip daddr @addresses ct direction reply accept\n"
	"		oifname \"$\" drop\n"
	"	}\n";

/* An nftables set or map. In `element`, % stands for a guest's port and # for its address. */
struct collection {
	const char *head, *type, *element;
};

static const struct collection ports = {"set ports", "ifname", "\"%\""};
static const struct collection addresses = {"set addresses", "ipv4_addr", "#"};
static const struct collection guests = {"set guests", "ifname . ipv4_addr", "\"%\" . #"};
static const struct collection senders = {"map senders", "ifname : verdict", "\"%\" : jump from_%"};
static const struct collection steering = {"map steering", "ipv4_addr : verdict",
                                           "# : jump steer_%"};
static const struct collection admission = {"map admission", "ipv4_addr : verdict",
                                            "# : jump admit_%"};

static void expand(struct buffer *out, const char *text, const struct segment *segment,
                   const struct guest *guest)
{
	for (; *text; text++) {
		if (*text == '$')
			buffer_add(out, segment->name);
		else if (guest && *text == '%')
			buffer_add(out, guest->port);
		else if (guest && *text == '#')
			address_format(out, &guest->address);
		else
			buffer_add_byte(out, *text);
	}
}

static void write_collection(struct buffer *out, const struct segment *segment,
                             const struct collection *collection)
{
	buffer_format(out, "\t%s {\n\t\ttype %s\n", collection->head, collection->type);
	for (size_t i = 0; i < segment->guest_count; i++) {
		buffer_add_text(out, i ? ",\n\t\t\t" : "\t\telements = {\n\t\t\t");
		expand(out, collection->element, segment, &segment->guests[i]);
	}
	buffer_add_text(out, segment->guest_count ? "\n\t\t}\n\t}\n" : "\t}\n");
}

/*
 * Replaces the source MAC address with one derived from the guest's IP address before the bridge
 * learns it, so that no guest can attract another's replies. Replies to the guest's real MAC
 * address, which the bridge never learns, are flooded to every port. The output chain passes them
 * only on the right one.
 */
static void write_sender(struct buffer *out, const struct segment *segment,
                         const struct guest *guest)
{
	const uint8_t *bytes = guest->address.bytes;

	expand(out, "\tchain from_% {\n", segment, guest);
	buffer_format(out, "\t\tether saddr set 02:42:%02x:%02x:%02x:%02x meta mark set " MARK "\n",
	              bytes[0], bytes[1], bytes[2], bytes[3]);
	expand(out,
	       "\t\tether type != { ip, arp } drop\n"
	       "\t\tip saddr # accept\n"
	       "\t\tarp saddr ip # accept\n"
	       "\t\tdrop\n"
	       "\t}\n",
	       segment, guest);
}

static void write_bridge(struct buffer *out, const struct segment *segment)
{
	for (size_t i = 0; i < segment->guest_count; i++)
		write_sender(out, segment, &segment->guests[i]);
	write_collection(out, segment, &senders);
	write_collection(out, segment, &ports);
	write_collection(out, segment, &addresses);
	write_collection(out, segment, &guests);
	expand(out, bridge_chains, segment, NULL);
	if (segment->isolates)
		expand(out, isolation_chains, segment, NULL);
}

static void write_tap(struct buffer *out, const struct segment *segment)
{
	expand(out, tap_chains, segment, NULL);
}

/* Clears the mark after checking it, so that it cannot affect the host's own rules and routes. */
static void write_screen(struct buffer *out, const struct segment *segment, const char *source)
{
	write_collection(out, segment, &addresses);
	buffer_add_text(out, "\tchain screen {\n");
	if (segment->kind == SEGMENT_BRIDGE)
		buffer_add_text(out, "\t\tmeta mark != " MARK " drop\n\t\tmeta mark set 0\n");
	buffer_format(out, "\t\t%s @addresses accept\n\t\tdrop\n\t}\n", source);
}

static void write_reserved_group_drop(struct buffer *out, const struct segment *segment,
                                      const char *hook)
{
	if (segment->kind == SEGMENT_BRIDGE)
		buffer_format(out,
		              "\tchain reserved {\n\t\ttype filter hook %s priority -460;\n"
		              "\t\t" TO_RESERVED_GROUP " drop\n\t}\n",
		              hook);
}

static void write_arp(struct buffer *out, const struct segment *segment)
{
	write_screen(out, segment, "arp saddr ip");
	expand(out, arp_chains, segment, NULL);
	write_reserved_group_drop(out, segment, "input");
}

static void write_accept(struct buffer *out, const struct listener_spec *listener)
{
	const struct endpoint *endpoint = &listener->endpoint;

	if (address_is_unspecified(&endpoint->address)) {
		buffer_add_text(out, "\t\tfib daddr type local");
	} else {
		buffer_add_text(out, "\t\tip daddr ");
		address_format(out, &endpoint->address);
	}
	buffer_format(out, " %s dport %u accept\n",
	              listener->kind == LISTENER_DNS ? "meta l4proto { tcp, udp } th" : "tcp",
	              endpoint->port);
}

static void write_proxies(struct buffer *out, const struct guest *guest)
{
	const struct policy *policy = guest->sandbox->policy;

	POLICY_EACH_LISTENER (listener, policy)
		if (listener->kind == LISTENER_PROXY && guest_may_use(guest, listener))
			write_accept(out, listener);
}

static void write_redirect(struct buffer *out, const char *match,
                           const struct listener_spec *listener)
{
	if (address_is_unspecified(&listener->endpoint.address))
		buffer_format(out, "\t\t%s redirect to :%u\n", match, listener->endpoint.port);
	else
		buffer_format(out, "\t\t%s dnat ip to %s\n", match, listener->address);
}

static void write_guest(struct buffer *out, const struct segment *segment,
                        const struct guest *guest)
{
	const struct listener_spec *dns = guest_listener(guest, LISTENER_DNS);
	const struct listener_spec *transparent = guest_listener(guest, LISTENER_TRANSPARENT);

	expand(out, "\tchain steer_% {\n", segment, guest);
	write_proxies(out, guest);
	if (dns)
		write_redirect(out, "meta l4proto { tcp, udp } th dport 53", dns);
	if (transparent)
		write_redirect(out, "meta l4proto tcp", transparent);

	expand(out, "\t}\n\tchain admit_% {\n", segment, guest);
	write_proxies(out, guest);
	if (dns)
		write_accept(out, dns);
	if (transparent)
		write_accept(out, transparent);
	buffer_add_text(out, "\t}\n");
}

static void write_packets(struct buffer *out, const struct segment *segment)
{
	write_screen(out, segment, "ip saddr");
	for (size_t i = 0; i < segment->guest_count; i++)
		write_guest(out, segment, &segment->guests[i]);
	write_collection(out, segment, &steering);
	write_collection(out, segment, &admission);
	expand(out, packet_chains, segment, NULL);
	write_reserved_group_drop(out, segment, "prerouting");
}

static const struct table_spec {
	const char *family;
	void (*write)(struct buffer *out, const struct segment *segment);
} tables[][3] = {
	[SEGMENT_BRIDGE] = {{"bridge", write_bridge}, {"arp", write_arp}, {"inet", write_packets}},
	[SEGMENT_TAP] = {{"netdev", write_tap}, {"arp", write_arp}, {"inet", write_packets}},
};

void ruleset_write_removal(struct buffer *out, const struct segment *segment)
{
	/* Declaring a table first makes its deletion succeed whether or not it was there. */
	for (size_t i = 0; i < COUNT_OF(tables[0]); i++) {
		const char *family = tables[segment->kind][i].family;

		buffer_format(out, "table %s keymoat_%.*s\ndelete table %s keymoat_%.*s\n", family,
		              SLICE_ARGS(segment->name), family, SLICE_ARGS(segment->name));
	}
}

void ruleset_write(struct buffer *out, const struct segment *segment)
{
	ruleset_write_removal(out, segment);
	for (size_t i = 0; i < COUNT_OF(tables[0]); i++) {
		const struct table_spec *table = &tables[segment->kind][i];

		buffer_format(out, "\ntable %s keymoat_%.*s {\n", table->family, SLICE_ARGS(segment->name));
		table->write(out, segment);
		buffer_add_text(out, "}\n");
	}
}
