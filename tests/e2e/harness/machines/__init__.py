"""Containers, virtual machines, networks and disks that tests make."""
