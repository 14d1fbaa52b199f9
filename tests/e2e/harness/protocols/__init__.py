"""Clients and servers for protocols other than HTTP/1, and generators of odd input."""
