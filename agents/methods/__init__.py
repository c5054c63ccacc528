"""The transfer methods, by name."""

from agents.methods.method import Context, Method
from agents.methods.policy.finetune import FINETUNE
from agents.methods.policy.kickstart import KICKSTART
from agents.methods.shaping.pbrs import PBRS

__all__ = ["METHODS", "Context", "Method"]

METHODS = {method.name: method for method in (FINETUNE, KICKSTART, PBRS)}
