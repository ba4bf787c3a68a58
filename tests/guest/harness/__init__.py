"""Builds, boots and drives the QEMU guest in which reliefd is tested."""
