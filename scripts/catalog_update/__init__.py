"""The parts of scripts/update-catalog."""
