"""Methods that shape the reward (survey §5.1)."""
