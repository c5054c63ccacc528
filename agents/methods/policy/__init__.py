"""Methods that transfer a policy (survey §5.3)."""
