"""Simulators, and the one engine that runs episodes of any of them under shifts."""
