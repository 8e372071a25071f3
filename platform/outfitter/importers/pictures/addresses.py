"""Which addresses a URL in a data file may lead to."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Not public, though some releases of Python say so: the IETF's own block, and the address of Azure's host agent.
SPECIAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def is_public(text: str) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(int(address) & 0xFFFFFFFF) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        if inner is None:
            return address in GLOBAL_UNICAST and address.is_global
        address = inner
    return address.is_global and not address.is_multicast and not any(address in block for block in SPECIAL)
