"""Each robot's observation, reward terms and termination. `registry.yaml` names the classes."""
