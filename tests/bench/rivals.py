"""The other proxies, each set to do the nearest job that it can: set one header, and log."""

import os

from harness import API, SECRET, free_address, with_mounts
from harness.programs.servers import as_user
from harness.programs.tools import TOOLS
from stage import GROUP, Side

PLACEHOLDER = "placeholder".ljust(48, "x")

NGINX = """
    access_log access.log;
    upstream origin {{
        server {origin};
        keepalive 256;
        keepalive_requests 100000000;
    }}
    server {{
        listen {address} ssl;
        location / {{
            proxy_pass https://origin;
            proxy_http_version 1.1;
            {buffering}
            proxy_max_temp_file_size 0;
            proxy_set_header Connection "";
            proxy_set_header Host {host};
            proxy_set_header Authorization "Bearer {secret}";
            proxy_ssl_protocols TLSv1.3;
            proxy_ssl_server_name on;
            proxy_ssl_name {host};
            proxy_ssl_verify on;
            proxy_ssl_trusted_certificate {ca};
        }}
    }}
"""

# What one who runs nginx would set for such answers.
NGINX_FOR_DOWNLOADS = "proxy_buffer_size 64k; proxy_buffers 4 64k;"
NGINX_FOR_STREAMS = "proxy_buffering off;"
NGINX_FOR_PROMPTS = NGINX_FOR_STREAMS + """
    proxy_request_buffering off; client_max_body_size 0; client_body_buffer_size 64k;"""

HAPROXY = """
global
    nbthread 1
    maxconn 6000
    log stdout format raw local0
    ssl-default-bind-curves {group}
defaults
    log global
    timeout connect 30s
    timeout client 1h
    timeout server 1h
listen proxy
"""

HAPROXY_HTTP = """
    mode http
    option httplog
    http-reuse always
    bind {address} ssl crt {certificate} alpn h2,http/1.1
    http-request set-header Authorization "Bearer {secret}"
    server origin {origin} ssl verify required ca-file {ca} sni str({host}) alpn h2,http/1.1
"""

HAPROXY_TCP = """
    mode tcp
    option tcplog
    option splice-request
    option splice-response
    bind {address}
    server origin {origin}
"""

SQUID = """
http_port {address} ssl-bump tls-cert={certificate} generate-host-certificates=off
ssl_bump bump all
tls_outgoing_options cafile={ca}
http_access allow all
request_header_access Authorization deny all
request_header_replace Authorization Bearer {secret}
hosts_file {hosts}
dns_nameservers 127.0.0.1
cache deny all
access_log stdio:{folder}/access.log
cache_log {folder}/cache.log
pid_filename none
netdb_filename none
pinger_enable off
shutdown_lifetime 0 seconds
visible_hostname bench.example.com
"""

MITMPROXY_ADDON = f"""
def requestheaders(flow):
    flow.request.headers["Authorization"] = "Bearer {SECRET}"

def responseheaders(flow):
    flow.response.stream = True
"""


def fill(template, stage, address, host=API, **more):
    return template.format(address=address, origin=stage.origin, host=host, secret=SECRET,
                           ca=stage.authority.path, certificate=stage.certificate, group=GROUP,
                           **more)


def no_proxy(stage):
    return Side(None, "direct", stage.origin, stage.authority.path, SECRET)


def nginx(stage, buffering="", host=API):
    address = free_address()
    pid = stage.start_nginx(stage.proxy_core, address,
                            fill(NGINX, stage, address, host, buffering=buffering))
    return Side(pid, "direct", address, stage.authority.path, PLACEHOLDER)


def haproxy(stage, tunnel=False):
    address = free_address()
    file = stage.folder_for(address) / "haproxy.cfg"
    file.write_text(fill(HAPROXY + (HAPROXY_TCP if tunnel else HAPROXY_HTTP), stage, address))
    pid = stage.start(["/usr/sbin/haproxy", "-db", "-f", file], stage.proxy_core, address)
    return Side(pid, "direct", address, stage.authority.path, SECRET if tunnel else PLACEHOLDER)


def hosts_file(folder):
    """For those that dial the port that CONNECT names, where the origin listens too."""
    (folder / "hosts").write_text(f"127.0.0.1 {API}\n")
    return folder / "hosts"


def squid(stage):
    address = free_address()
    folder = stage.folder_for(address)
    (folder / "squid.conf").write_text(
        fill(SQUID, stage, address, folder=folder, hosts=hosts_file(folder)))
    name = f"bench{os.getpid()}"
    pid = stage.start([*as_user(folder), "/usr/sbin/squid", "-N", "-n", name, "-f", "squid.conf"],
                      stage.proxy_core, address)
    return Side(pid, "connect", address, stage.authority.path, PLACEHOLDER)


def mitmproxy(stage):
    address = free_address()
    folder = stage.folder_for(address)
    (folder / "addon.py").write_text(MITMPROXY_ADDON)
    settings = [f"confdir={folder}", f"ssl_verify_upstream_trusted_ca={stage.authority.path}"]
    pid = stage.start([*with_mounts({"/etc/hosts": hosts_file(folder)}),
                       TOOLS / "mitmproxy/bin/mitmdump", "--mode", f"regular@{address}",
                       "-s", "addon.py", *(f"--set={setting}" for setting in settings)],
                      stage.proxy_core, address)
    return Side(pid, "connect", address, folder / "mitmproxy-ca-cert.pem", PLACEHOLDER)
