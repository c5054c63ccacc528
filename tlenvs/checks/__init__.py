"""Proof, by running it, that a registered id does what it declares."""

from tlenvs.checks.selection import selected_ids
from tlenvs.checks.verdicts import Finding, Report, check, check_domain, check_id

__all__ = ["Finding", "Report", "check", "check_domain", "check_id", "selected_ids"]
